"""The library's blocks by name. It imports none of them, so that listing them is quick."""

from typing import NamedTuple


class Entry(NamedTuple):
    family: str
    module: str
    class_name: str
    summary: str


# By family, each block's name, its place, and the first line of its description.
_FAMILIES = {
    "math": [
        ("gain", "arithmetic.Gain", "The input times a constant."),
        ("sum", "arithmetic.Sum", "Adds and subtracts its inputs, left to right."),
        ("product", "arithmetic.Product", "Multiplies and divides its inputs, left to right."),
        ("dot_product", "arithmetic.DotProduct", "The sum of the products of two inputs' entries."),
        ("bias", "arithmetic.Bias", "The input plus a constant."),
        ("abs", "arithmetic.Abs", "The absolute value."),
        ("sign", "arithmetic.Sign", "1 above zero, -1 below, and 0 at zero."),
        ("min_max", "arithmetic.MinMax", "The least or the greatest of its inputs."),
        ("math_function", "arithmetic.MathFunction", "An exponential, a logarithm, a power, a root or a remainder."),
        ("trigonometry", "arithmetic.Trigonometry", "A trigonometric or hyperbolic function, in radians."),
        ("rounding", "arithmetic.Rounding", "Rounds to a whole number."),
        ("polynomial", "arithmetic.Polynomial", "A polynomial of the input, by Horner's rule."),
        (
            "matlab_function",
            "matlab_function.MatlabFunction",
            "A function in the arithmetic subset of MATLAB's language, traced like any block.",
        ),
    ],
    "logic": [
        ("relational_operator", "logic.RelationalOperator", "Whether u1 stands in a relation to u2."),
        ("logical_operator", "logic.LogicalOperator", "A logical function of its inputs."),
        ("switch", "logic.Switch", "Passes one of two inputs, as a third decides."),
        ("multiport_switch", "logic.MultiportSwitch", "Passes the input that `control` numbers."),
        ("trigger", "logic.Trigger", "True in a sample in which any entry of the input has an edge, or is above 0."),
        ("merge", "logic.Merge", "Passes the input that is active, and holds its output while none is."),
    ],
    "discontinuities": [
        ("saturation", "discontinuities.Saturation", "The input, held between two limits."),
        (
            "dead_zone",
            "discontinuities.DeadZone",
            "Zero between two limits, and beyond them the distance from the nearer.",
        ),
        ("relay", "discontinuities.Relay", "Switches between two values, with hysteresis."),
        ("quantizer", "discontinuities.Quantizer", "The nearest multiple of an interval."),
        ("rate_limiter", "discontinuities.RateLimiter", "Follows the input no faster than two rates allow."),
        (
            "backlash",
            "discontinuities.Backlash",
            "Play in a drive: the output moves only while the input pushes on one side of a gap.",
        ),
    ],
    "tables": [
        ("lookup_table", "tables.LookupTable", "A function of one input, from a table."),
        ("lookup_table_2d", "tables.LookupTable2D", "A function of two inputs, from a table."),
        ("lookup_table_nd", "tables.LookupTableND", "A function of up to six inputs, from a table."),
    ],
    "discrete": [
        ("unit_delay", "delays.UnitDelay", "The input of one sample ago."),
        ("delay", "delays.Delay", "The input of a number of samples ago."),
        ("memory", "delays.Memory", "The input of one step ago."),
        ("zero_order_hold", "delays.ZeroOrderHold", "Samples the input, and holds it until the next sample."),
        (
            "discrete_integrator",
            "integrators.DiscreteIntegrator",
            "The running sum of `gain` times the input times the period, between limits.",
        ),
        ("discrete_filter", "linear.DiscreteFilter", "An FIR or IIR filter: a ratio of polynomials in 1/z."),
        ("discrete_transfer_function", "linear.DiscreteTransferFunction", "A ratio of polynomials in z."),
        (
            "discrete_zero_pole",
            "linear.DiscreteZeroPole",
            "A transfer function in z, given by its zeros, poles and gain.",
        ),
        (
            "discrete_state_space",
            "linear.DiscreteStateSpace",
            "The system x[k+1] = a x[k] + b u[k], y[k] = c x[k] + d u[k].",
        ),
        (
            "discrete_pid",
            "pid.DiscretePID",
            "A PID controller in discrete time, with a filtered derivative, output limits and anti-windup.",
        ),
    ],
    "continuous": [
        ("integrator", "integrators.Integrator", "The integral of the input, between limits."),
        ("derivative", "delays.Derivative", "The change of the input over the last sample, per second."),
        ("transport_delay", "delays.TransportDelay", "The input of some seconds ago."),
        ("transfer_function", "linear.TransferFunction", "A ratio of polynomials in s."),
        ("zero_pole", "linear.ZeroPole", "A transfer function in s, given by its zeros, poles and gain."),
        ("state_space", "linear.StateSpace", "The system dx/dt = a x + b u, y = c x + d u."),
        (
            "pid",
            "pid.PID",
            "A PID controller in continuous time, with a filtered derivative, output limits and anti-windup.",
        ),
    ],
    "sources": [
        ("constant", "sources.Constant", "A number, a vector or a matrix."),
        ("clock", "sources.Clock", "The time, in seconds."),
        ("step", "sources.Step", "One value before a time, and another from then on."),
        ("ramp", "sources.Ramp", "A value that rises at a constant slope from a start time."),
        ("sine", "sources.Sine", "A sine wave: amplitude sin(frequency t + phase) + bias."),
        ("pulse", "sources.Pulse", "A train of rectangular pulses."),
        ("repeating_sequence", "sources.RepeatingSequence", "A list of values, one a sample, over and over."),
    ],
    "routing": [
        ("mux", "routing.Mux", "Joins its inputs into one vector."),
        ("demux", "routing.Demux", "Splits a vector."),
        ("selector", "routing.Selector", "Picks entries of a vector, or rows and columns of a matrix."),
        ("concatenate", "routing.Concatenate", "Joins matrices along an axis."),
        ("reshape", "routing.Reshape", "Gives an array another shape."),
        ("transpose", "routing.Transpose", "Swaps a matrix's rows and columns."),
    ],
    "aerospace": [
        ("atmosphere", "physical.atmosphere.Atmosphere", "The 1976 standard atmosphere at a geopotential altitude."),
        (
            "estimate_inertia_tensor",
            "physical.estimate_inertia_tensor.EstimateInertiaTensor",
            "Inertia tensor and its rate of change, interpolated by mass between an empty and a full vehicle.",
        ),
        (
            "mass_properties",
            "physical.mass_properties.MassProperties",
            "Running mass, centre of mass and inertia tensor of a stream of cuboid cells.",
        ),
        (
            "rigid_body_rotation",
            "physical.rigid_body_rotation.RigidBodyRotation",
            "Body rates and attitude of a rigid body whose inertia may change, by Euler's equations.",
        ),
        (
            "turbofan",
            "physical.turbofan.Turbofan",
            "Installed thrust and fuel flow of a turbofan, from throttle, Mach number and altitude.",
        ),
    ],
}

LIBRARY = {
    name: Entry(family, f"bittrue.blocks.{place.rpartition('.')[0]}", place.rpartition(".")[2], summary)
    for family, blocks in _FAMILIES.items()
    for name, place, summary in blocks
}
