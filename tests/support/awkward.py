"""Blocks whose names and text are as troublesome as a user's can be."""

import bittrue as bt
from bittrue.base.identifiers import words

_WORDS = words(
    """in out signal reg type end time step_ I i θ theta self math clk done setpoint_held =1+1 _ 3d out_nan 温度 state
    inputs outputs obj result class fn NAN errno EOF M_PI INT32_MAX double Self None Some sqrt floor abs a__b DT this
    delete true zeros single Math length i0 portable_exp portableExp exponent_of Module isfinite"""
)
NAMES = [*sorted(_WORDS), "a b", 'it\'s "so"', "long" * 30, "long" * 31]
HOSTILE = (
    'ends *) (* */ /* """ \\u \\\n// synopsys translate_off\r\x00 END_VAR ]]> --> <b> & @see \u202e µ ??/\n%{\n{ \\'
)


def awkward(role):
    """Its inputs, outputs or states bear all the names."""
    text = {"unit": HOSTILE, "description": HOSTILE}
    members = {
        "input": {f"p{k}": bt.Input(name=name, **text) for k, name in enumerate(NAMES)},
        "output": {f"p{k}": bt.Output(name=name, **text) for k, name in enumerate(NAMES)},
        "state": {name: bt.State(0.25 * k) for k, name in enumerate(NAMES) if name != "_"},
    }[role]

    def step(self):
        abs = range = bt.exp(bt.floor(self.given_) * 0.1)
        for k, member in enumerate(members):
            if role != "output":
                abs = range = range * 0.5 + getattr(self, member) * (k + 1)
            if role != "input":
                setattr(self, member, bt.sqrt(abs.__abs__()) + k)
        self.reset = self.reset + abs.__abs__()
        self.result_ = bt.loop(2, lambda float, math: math + float, range + self.reset)

    fixed = {"given_": bt.Input(), "result_": bt.Output(), "reset": bt.State(0.0), "step": step, "__doc__": HOSTILE}
    return type("module", (bt.Block,), members | fixed)()
