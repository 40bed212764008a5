"""A supervisor that stops a motor whose speed sensor sticks. Try:

bittrue verify examples/motor_supervisor.py:Rig --on c --fault tacho.y:stuck@1 --coverage --out report \
    --require examples/motor_supervisor.py:StopsOnAStuckSensor
"""

import numpy as np

import bittrue as bt

OHMS, VOLTS_PER_SPEED = 1.0, 0.1


class Supervisor(bt.Block):
    """Controls the speed for as long as the sensor agrees with the motor's back EMF."""

    start_time: float = 0.3  # the longest that the motor may take to turn
    doubt_time: float = 0.05  # the longest that the two speeds may disagree

    run = bt.Input(dtype=bool)
    target = bt.Input(unit="rad/s")
    measured = bt.Input(unit="rad/s")
    current = bt.Input(unit="A")
    mode = bt.Output()
    volts = bt.Output(unit="V")
    alarm = bt.Output(dtype=bool)
    applied = bt.State(0.0)

    def parts(self) -> dict[str, bt.Block]:
        return {"integral": bt.DiscreteIntegrator(gain=0.6)}

    def step(self) -> None:
        estimate = (self.applied - OHMS * self.current) / VOLTS_PER_SPEED
        disagree = abs(estimate - self.measured) > 30.0

        def control() -> None:
            error = self.target - self.measured
            wanted = 0.12 * error + self.integral(u=error, reset=on.samples == 1)
            self.applied = bt.where(wanted > 48.0, 48.0, wanted)

        chart = bt.Chart(self, "mode")
        off = chart.state("Off", initial=True)
        on = chart.state("On", during=control, exit={"applied": 0.0})
        starting = on.state("Starting", initial=True)
        running = on.state("Running")
        doubting = on.state("Doubting")
        fault = chart.state("Fault", entry={"alarm": True}, exit={"alarm": False})

        off.to(on, when=self.run)
        on.to(off, when=~self.run)
        starting.to(running, when=self.measured > 50.0)
        starting.to(fault, after=self.start_time)
        running.to(doubting, when=disagree)
        doubting.to(running, when=~disagree)
        doubting.to(fault, after=self.doubt_time)
        fault.to(off, when=~self.run)

        self.mode = chart.step()
        self.volts = self.applied


class Motor(bt.Block):
    """A DC motor with no load."""

    volts = bt.Input(unit="V")
    speed = bt.Output(unit="rad/s")
    current = bt.Output(unit="A")
    x = bt.State([0.0, 0.0])

    def step(self) -> None:
        self.speed, self.current = self.x

    def derivative(self) -> bt.Rates:
        speed, current = self.x
        return {"x": [VOLTS_PER_SPEED * current / 2e-3, (self.volts - OHMS * current - VOLTS_PER_SPEED * speed) / 0.01]}


class Rig(bt.Diagram, default_dt=0.005, stop_time=2.0):
    """The supervisor with its motor and sensor. The target rises at 1.2 s, and a stuck sensor hides the response."""

    supervisor: Supervisor = Supervisor()

    run = bt.Input(dtype=bool)
    target = bt.Input(unit="rad/s")
    mode = bt.Output()
    speed = bt.Output(unit="rad/s")
    measured = bt.Output(unit="rad/s")
    volts = bt.Output(unit="V")
    alarm = bt.Output()

    def parts(self) -> dict[str, bt.Block]:
        return {"supervisor": self.supervisor, "motor": Motor(), "tacho": bt.Gain(gain=1.0)}

    def wires(self) -> bt.Wires:
        return {
            "supervisor.run": "run",
            "supervisor.target": "target",
            "supervisor.measured": "tacho",
            "supervisor.current": "motor.current",
            "motor": "supervisor.volts",
            "tacho": "motor.speed",
            "mode": "supervisor.mode",
            "speed": "motor.speed",
            "measured": "tacho",
            "volts": "supervisor.volts",
            "alarm": "supervisor.alarm",
        }

    def stimulus(self) -> bt.Stimulus:
        return {"run": lambda t: (t > 0.05) & (t < 1.9), "target": lambda t: np.where(t < 1.2, 150.0, 250.0)}


class StopsOnAStuckSensor(bt.Block):
    """What the rig must do once its sensor has stuck."""

    run = bt.Input(dtype=bool)
    speed = bt.Input()
    measured = bt.Input()
    volts = bt.Input()
    alarm = bt.Input(dtype=bool)

    def parts(self) -> dict[str, bt.Block]:
        return {"reaction": bt.Responds(within=0.1, name="alarm in time")}

    def step(self) -> None:
        bt.require(self.speed < 300.0, "no overspeed")
        self.reaction(trigger=self.run & (abs(self.speed - self.measured) > 40.0), response=self.alarm)
        bt.require(self.volts == 0.0, "no drive during an alarm", when=self.alarm)
