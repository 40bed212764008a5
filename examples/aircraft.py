"""A small jet in six degrees of freedom: trimmed, linearized, given an autopilot, and flown on the virtual board.

python examples/aircraft.py

Its coefficients are round numbers of the usual size, and belong to no real aircraft.
"""

from typing import Any

import numpy as np
import scipy.linalg  # type: ignore[import-untyped, unused-ignore]

import bittrue as bt

ALTITUDE, SPEED, MASS = 3000.0, 150.0, 5500.0  # of the cruise, in m, m/s and kg
DT = 0.05


class AirData(bt.Block):
    position = bt.Input(shape=3, unit="m")
    velocity = bt.Input(shape=3, unit="m/s")
    altitude = bt.Output(unit="m")
    airspeed = bt.Output(unit="m/s")

    def step(self) -> None:
        self.altitude, self.airspeed = -self.position[2], bt.sqrt(self.velocity @ self.velocity)


class Loads(bt.Block):
    """The air's and the engine's force and torque, in body axes, from stability derivatives."""

    area: float = 22.0
    span: float = 12.0
    chord: float = 1.9

    velocity = bt.Input(shape=3, unit="m/s")
    airspeed = bt.Input(unit="m/s")
    rates = bt.Input(shape=3, unit="rad/s")
    surfaces = bt.Input(shape=3, unit="rad")
    density = bt.Input(unit="kg/m^3")
    thrust = bt.Input(unit="N")
    force = bt.Output(unit="N")
    torque = bt.Output(unit="N m")

    def step(self) -> None:
        (u, v, w), (aileron, elevator, rudder) = self.velocity, self.surfaces
        lengths = np.array([self.span, self.chord, self.span])
        p, q, r = self.rates * (lengths / 2) / self.airspeed
        alpha, beta, along = bt.atan2(w, u), v / self.airspeed, bt.sqrt(u * u + w * w)
        lift = 0.15 + 5.2 * alpha + 5.0 * q + 0.4 * elevator
        drag = 0.024 + 0.06 * lift * lift
        forces = [(lift * w - drag * u) / along, 0.15 * rudder - 0.7 * beta, -(lift * u + drag * w) / along]
        moments = [
            0.17 * aileron - 0.1 * beta - 0.45 * p + 0.12 * r,
            0.03 - 0.7 * alpha - 14.0 * q - 1.2 * elevator,
            0.12 * beta - 0.03 * p - 0.19 * r - 0.07 * rudder,
        ]
        scale = 0.5 * self.area * self.density * self.airspeed * self.airspeed
        self.force = scale * bt.array(forces) + bt.array([self.thrust, 0.0, 0.0])
        self.torque = scale * lengths * bt.array(moments)


class Airframe(bt.Diagram, default_dt=DT):
    """The jet without its autopilot. It grows lighter as it burns fuel."""

    throttle = bt.Input(range=(0.0, 1.0))
    surfaces = bt.Input(shape=3, unit="rad", range=(-0.35, 0.35), description="aileron, elevator and rudder")
    altitude = bt.Output(unit="m")
    velocity = bt.Output(unit="m/s")
    angles = bt.Output(unit="rad")
    rates = bt.Output(unit="rad/s")
    thrust = bt.Output(unit="N")
    airspeed = bt.Output(unit="m/s")
    mass = bt.Output(unit="kg")

    def parts(self) -> dict[str, bt.Block]:
        return {
            "data": AirData(),
            "air": bt.Atmosphere(),
            "mach": bt.Product(operations="*/"),
            "engine": bt.Turbofan(max_thrust=30e3, tsfc=0.05, substeps=1),
            "burn": bt.Gain(gain=-1.0),
            "tank": bt.Integrator(initial=MASS, lower=4000.0),
            "tensor": bt.EstimateInertiaTensor(
                empty_mass=4000.0,
                full_mass=6000.0,
                empty_inertia=np.diag([9e3, 22e3, 29e3]),
                full_inertia=np.diag([14e3, 24e3, 36e3]),
            ),
            "loads": Loads(),
            "body": bt.RigidBody(
                initial_position=(0.0, 0.0, -ALTITUDE),
                initial_velocity=(SPEED, 0.0, 0.0),
                attitude_as="euler",
                substeps=1,
            ),
        }

    def wires(self) -> bt.Wires:
        return {
            "data": ["body.position", "body.velocity"],
            "air": "data.altitude",
            "mach": ["data.airspeed", "air.speed_of_sound"],
            "engine": ["throttle", "mach", "data.altitude"],
            "burn": "engine.fuel_flow",
            "tank": "burn",
            "tensor": ["tank", "burn"],
            "loads": ["body.velocity", "data.airspeed", "body.rates", "surfaces", "air.density", "engine.thrust"],
            "body": ["loads.torque", "tensor.inertia", "tensor.inertia_dot", "loads.force", "tank"],
            "altitude": "data.altitude",
            "velocity": "body.velocity",
            "angles": "body.angles",
            "rates": "body.rates",
            "thrust": "engine.thrust",
            "airspeed": "data.airspeed",
            "mass": "tank",
        }


def cruise() -> bt.OperatingPoint:
    """Straight and level, to the north, while the fuel burns."""
    return bt.trim(
        Airframe(),
        outputs={"airspeed": SPEED},
        states={"body.xyz": [0, 0, -ALTITUDE], "body.euler": [0, None, 0], "tank.x": MASS},
        rates={"body.xyz[0]": None, "tank.x": None},
        guess={"throttle": 0.5},
    )


# What the autopilot measures, each with the error that it may have.
MEASURED: dict[str, Any] = {
    "altitude": 10.0,
    "velocity": [2.0, 1.0, 10.0],
    "angles": [0.2, 0.05, 0.05],
    "rates": [0.1] * 3,
    "thrust": 1e4,
}


def gains(point: bt.OperatingPoint) -> bt.Array:
    """A discrete LQR, designed on the airframe as it is sampled, in terms of what is measured."""
    model = bt.linearize(Airframe(), point, sampled=True)
    kept = [k for k, name in enumerate(model.state_names) if name not in ("body.xyz[0]", "body.xyz[1]", "tank.x")]
    c = model.C[: len(kept), kept]
    a, b = c @ model.A[np.ix_(kept, kept)] @ np.linalg.inv(c), c @ model.B[kept]
    q, r = np.diag(np.hstack(list(MEASURED.values())) ** -2), np.diag(np.array([0.2, 0.05, 0.01, 0.05]) ** -2)
    cost = scipy.linalg.solve_discrete_are(a, b, q, r)
    return np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a).round(6)


class Autopilot(bt.Block):
    """State feedback around the cruise. It limits the errors of altitude and heading, to climb and turn gently."""

    gains: bt.Array
    steady_controls: bt.Array
    steady_measures: bt.Array

    wanted_altitude = bt.Input(unit="m")
    wanted_heading = bt.Input(unit="rad")
    measures = bt.Input(shape=11)
    throttle = bt.Output()
    surfaces = bt.Output(unit="rad")

    def step(self) -> None:
        errors = self.measures - self.steady_measures
        errors[0] = bt.clip(self.measures[0] - self.wanted_altitude, -15.0, 15.0)
        errors[6] = bt.clip(self.measures[6] - self.wanted_heading, -0.1, 0.1)
        controls = self.steady_controls - self.gains @ errors
        self.throttle, self.surfaces = bt.clip(controls[0], 0.0, 1.0), bt.clip(controls[1:], -0.35, 0.35)


class Aircraft(bt.Diagram, default_dt=DT, stop_time=25.0):
    """The airframe under its autopilot."""

    autopilot: Autopilot

    wanted_altitude = bt.Input(unit="m")
    wanted_heading = bt.Input(unit="rad", format="Q8.24")
    altitude = bt.Output(unit="m")
    airspeed = bt.Output(unit="m/s")
    angles = bt.Output(unit="rad", format="Q8.24")
    throttle = bt.Output(format="Q8.24")
    mass = bt.Output(unit="kg")

    def parts(self) -> dict[str, bt.Block]:
        return {"airframe": Airframe(), "measures": bt.Mux(inputs=len(MEASURED)), "autopilot": self.autopilot}

    def wires(self) -> bt.Wires:
        return {
            "measures": [f"airframe.{name}" for name in MEASURED],
            "autopilot": ["wanted_altitude", "wanted_heading", "measures"],
            "airframe": ["autopilot.throttle", "autopilot.surfaces"],
            "throttle": "autopilot.throttle",
            **{name: f"airframe.{name}" for name in ("altitude", "airspeed", "angles", "mass")},
        }

    def stimulus(self) -> bt.Stimulus:
        """After two seconds, a climb of 50 m and a turn of 0.25 rad."""
        return {"wanted_altitude": lambda t: ALTITUDE + 50.0 * (t >= 2), "wanted_heading": lambda t: 0.25 * (t >= 2)}


class Handling(bt.Block):
    """What the flight must meet."""

    wanted_altitude = bt.Input(unit="m")
    wanted_heading = bt.Input(unit="rad")
    altitude = bt.Input(unit="m")
    airspeed = bt.Input(unit="m/s")
    angles = bt.Input(shape=3, unit="rad")

    def step(self) -> None:
        roll, _, heading = self.angles
        bt.require(abs(self.altitude - ALTITUDE) < 0.01, "starts in trim", when=self.t < 2)
        bt.require(abs(roll) < np.radians(30), "banks under 30 degrees")
        bt.require(abs(self.airspeed - SPEED) < 3, "keeps its speed")
        bt.require(self.altitude < self.wanted_altitude + 5, "overshoots by under 5 m")
        bt.require(abs(self.altitude - self.wanted_altitude) < 1, "reaches its altitude", when=self.t > 22)
        bt.require(abs(heading - self.wanted_heading) < np.radians(1), "reaches its heading", when=self.t > 22)


def designed() -> tuple[Aircraft, dict[str, object]]:
    """The aircraft, and its states in the cruise."""
    point = cruise()
    autopilot = Autopilot(
        sample_time=DT,
        gains=gains(point),
        steady_controls=np.hstack(list(point.inputs.values())),
        steady_measures=np.hstack([point.outputs[name] for name in MEASURED]),
    )
    return Aircraft(autopilot=autopilot), {f"airframe.{name}": value for name, value in point.states.items()}


__all__ = ["Airframe"]

if __name__ == "__main__":
    point = cruise()
    print(f"throttle {point.inputs['throttle']:.3f}, elevator {point.inputs['surfaces'][1]:.4f} rad")
    for pole in sorted(np.linalg.eigvals(bt.linearize(Airframe(), point).A), key=abs):
        if pole.imag > 1e-3:
            print(f"a mode of period {2 * np.pi / pole.imag:.1f} s and damping {-pole.real / abs(pole):.2f}")
    aircraft, states = designed()
    report = bt.hil(aircraft, states=states, require=Handling())
    print(report)
    assert report.ok
