"""The four benchmark kernels as blocks. `plain_kernels.py` has the same formulas in plain Python."""

import functools

import kernel_data as data
import numpy as np

import bittrue as bt


class _Kernel(bt.Block):
    def stimulus(self):
        return data.samples(type(self).__name__, 60)


class Inertia(_Kernel):
    """An inertia tensor between an empty and a full one, and its rate of change."""

    mass = bt.Input(unit="kg")
    m_dot = bt.Input(unit="kg/s")
    inertia = bt.Output(unit="kg*m^2")
    inertia_dot = bt.Output(unit="kg*m^2/s")

    def step(self):
        fullness = bt.clip((self.mass - data.EMPTY_MASS) / (data.FULL_MASS - data.EMPTY_MASS), 0.0, 1.0)
        self.inertia = (1.0 - fullness) * data.EMPTY_INERTIA + fullness * data.FULL_INERTIA
        self.inertia_dot = data.INERTIA_SLOPE * self.m_dot


class Pid(_Kernel):
    """A PID controller with a filtered derivative, whose integrator holds while it would deepen a saturation."""

    sample_time: float = data.PID_PERIOD
    kp: float = data.KP
    ki: float = data.KI
    kd: float = data.KD
    n: float = data.FILTER
    lower: float = data.LOWEST
    upper: float = data.HIGHEST

    ref = bt.Input()
    meas = bt.Input()
    command = bt.Output()
    integral = bt.State(0.0)
    lag = bt.State(0.0)

    def step(self):
        error = self.ref - self.meas
        derivative = (self.kd * error - self.lag) * self.n
        wanted = self.kp * error + self.integral + derivative
        deepens = ((wanted > self.upper) & (error > 0.0)) | ((wanted < self.lower) & (error < 0.0))
        self.integral = bt.where(deepens, self.integral, self.integral + self.ki * self.dt * error)
        self.lag += self.dt * derivative
        self.command = bt.clip(wanted, self.lower, self.upper)


class Lorenz(bt.Block):
    """One Runge-Kutta step of the Lorenz system. It gives the new state, so it does not use `derivative`."""

    sample_time: float = data.LORENZ_PERIOD

    position = bt.Output()
    state = bt.State(np.ones(3))

    def step(self):
        def rates(point):
            x, y, z = point
            return bt.array([10.0 * (y - x), x * (28.0 - z) - y, x * y - (8.0 / 3.0) * z])

        k1 = rates(self.state)
        k2 = rates(self.state + 0.5 * self.dt * k1)
        k3 = rates(self.state + 0.5 * self.dt * k2)
        k4 = rates(self.state + self.dt * k3)
        self.position = self.state = self.state + (self.dt / 6.0) * (k1 + 2.0 * k2 + 2.0 * k3 + k4)


class Turbofan(_Kernel):
    """A turbofan's thrust and fuel flow, with the standard atmosphere and three tables."""

    sample_time: float = data.FAN_PERIOD
    substeps: int = 1

    throttle = bt.Input()
    mach = bt.Input()
    altitude = bt.Input(unit="m")
    thrust = bt.Output(unit="N", format="Q21.11")
    fuel_flow = bt.Output(unit="kg/s")
    engine_thrust = bt.State(0.0)

    @functools.cached_property
    def flight(self):
        layer = bt.array(0)
        for above, base in enumerate(data.BASE_ALTITUDES[1:], start=1):
            layer = bt.where(self.altitude >= base, above, layer)
        height = self.altitude - bt.take(data.BASE_ALTITUDES, layer)
        base_temperature, lapse_rate = bt.take(data.BASE_TEMPERATURES, layer), bt.take(data.LAPSE_RATES, layer)
        temperature = base_temperature + lapse_rate * height
        depth = bt.where(lapse_rate == 0.0, height, bt.log(temperature / base_temperature))
        pressure = bt.take(data.BASE_PRESSURES, layer) * bt.exp(bt.take(data.DECAYS, layer) * depth)
        ram = 1.0 + 0.2 * (self.mach * self.mach)
        root_theta = bt.sqrt((temperature * ram) * (1.0 / 288.15))
        delta = (pressure * (ram * ram * ram * bt.sqrt(ram))) * (1.0 / 101325.0)
        demand = bt.interp2(self.throttle, self.mach, [0.0, 1.0], data.MACH_GRID, data.THRUST_TABLE)
        return root_theta, delta, demand

    def step(self):
        root_theta, _, demand = self.flight
        consumption = bt.interp2(demand, self.mach, data.THRUST_GRID, data.MACH_GRID, data.TSFC_TABLE)
        self.thrust = data.INSTALLED_RATIO * self.engine_thrust
        self.fuel_flow = consumption * data.TSFC / 3600.0 * root_theta * self.engine_thrust

    def derivative(self):
        root_theta, delta, demand = self.flight
        command = bt.clip(delta * demand * data.MAX_THRUST, 0.0, data.MAX_THRUST)
        lag = bt.interp(1.0 / data.MAX_THRUST * self.engine_thrust / delta, data.THRUST_GRID, data.LAG_TABLE)
        return {"engine_thrust": (command - self.engine_thrust) / (lag / root_theta * data.TIME_CONSTANT * delta)}
