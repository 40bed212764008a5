// PicoRV32, with 64 KiB of RAM at 0, the block's core at 0x1000_0000, and a console at 0x2000_0000.
module system;
    localparam RAM = 0, CORE = 1, CONSOLE = 2, LONGEST_RUN = 1_000_000;

    reg clk = 0, rst = 1;
    always #5 clk = !clk;
    initial begin
        repeat (4) @(posedge clk);
        rst <= 0;
        #(10 * LONGEST_RUN) $fatal(1, "the firmware did not finish");
    end

    wire valid, trap, core_ack, core_error;
    wire [31:0] address, write_data, core_data;
    wire [3:0] strobes;
    wire [3:0] device = address[31:28];
    wire [15:0] at = address[15:0];

    reg [7:0] ram [0:65535];
    initial $readmemh("firmware.hex", ram);

    // The RAM never waits and the multiplier is the fast one, which is the best case for the C.
    picorv32 #(.ENABLE_FAST_MUL(1), .ENABLE_DIV(1), .BARREL_SHIFTER(1), .REGS_INIT_ZERO(1), .STACKADDR(65536)) processor (
        .clk(clk), .resetn(!rst), .trap(trap),
        .mem_valid(valid), .mem_addr(address), .mem_wdata(write_data), .mem_wstrb(strobes),
        .mem_ready(device == CORE ? core_ack : valid),
        .mem_rdata(device == CORE ? core_data : {ram[at + 3], ram[at + 2], ram[at + 1], ram[at]})
    );

    pi core (
        .wb_clk_i(clk), .wb_rst_i(rst),
        .wb_cyc_i(valid), .wb_stb_i(device == CORE), .wb_we_i(strobes != 0), .wb_sel_i(strobes),
        .wb_adr_i(address[11:0]), .wb_dat_i(write_data),
        .wb_dat_o(core_data), .wb_ack_o(core_ack), .wb_err_o(core_error), .irq()
    );

    integer lane;
    always @(posedge clk) if (!rst) begin
        if (trap || core_error) $fatal(1, "a trap or a bus error, at %h", address);
        if (valid && strobes != 0 && device == RAM)
            for (lane = 0; lane < 4; lane = lane + 1)
                if (strobes[lane]) ram[at + lane] <= write_data[8 * lane +: 8];
        if (valid && device == CONSOLE) begin
            if (at == 0) $write("%c", write_data[7:0]);
            else if (write_data == 0) $finish(0);
            else $fatal(1, "the firmware failed");
        end
    end
endmodule
