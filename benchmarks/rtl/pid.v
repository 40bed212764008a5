// The PID of benchmarks/kernels.py. kp 2.3, ki 1.7, kd 0.11, N 45, dt 1 ms, limits -3.5 and 4.5.
// With lag = N * (the kernel's lag), the kernel's equations fold to
//   e = setpoint - meas                       Q3.14
//   wanted = 7.25 e + integral - lag          Q7.14    7.25 = kp + kd N
//   integral += 0.0017 e                      Q6.24    unless wanted is past a limit and e pushes further
//   lag += 0.22275 e - 0.045 lag              Q6.18    0.045 = N dt, 0.22275 = 0.045 kd N
//   command = clip(wanted, -3.5, 4.5)         Q4.12
// Inputs Q2.14. Coefficients have 18 bits. Qm.n counts the sign in m.
// A sample every 2 clocks at most; 5 registers from input to output, counting both.
module pid (
    input clk, rst, in_valid,
    input signed [15:0] setpoint, meas,
    output reg signed [15:0] command,
    output out_valid
);
    localparam signed [17:0] KP = 118784;  // / 2^14
    localparam signed [17:0] KI = 114085;  // / 2^26
    localparam signed [17:0] KL = 116785;  // / 2^19
    localparam signed [17:0] KA = 94372;   // / 2^21
    localparam signed [20:0] HIGH = 73728, LOW = -57344;

    reg [4:0] valid;
    reg signed [15:0] r, m;
    reg signed [16:0] e;
    reg signed [20:0] p, wanted;
    reg signed [18:0] step, step_late;  // 25 fraction bits: the last one rounds
    reg signed [29:0] integral;
    reg signed [23:0] lag, feed, leak;

    wire signed [34:0] p_full = e * KP, step_full = e * KI, feed_full = e * KL;
    wire signed [35:0] leak_full = $signed(lag[23:6]) * KA;
    wire over = wanted > HIGH, under = wanted < LOW;
    wire deepens = step_late[18] ? under : over;
    wire signed [30:0] sum = $signed({integral, 1'b1}) + step_late;

    always @(posedge clk) begin
        valid <= {valid[3:0], in_valid};
        r <= setpoint;
        m <= meas;
        e <= r - m;
        p <= p_full >>> 14;
        step <= step_full >>> 15;
        feed <= feed_full >>> 15;
        leak <= leak_full >>> 15;
        wanted <= p + (integral >>> 10) - (lag >>> 4);
        step_late <= step;
        if (valid[2]) lag <= lag + feed - leak;
        if (valid[3] && !deepens) integral <= sum[30:1];
        if (valid[3]) command <= over ? HIGH[17:2] : under ? LOW[17:2] : wanted[17:2];
        if (rst) {valid, integral, lag} <= 0;
    end
    assign out_valid = valid[4];
endmodule
