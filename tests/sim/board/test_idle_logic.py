from bittrue.sim.board.idle_logic import guarded

MODEL = """bool p_top::eval(performer *performer) {
\tvalue<8> p_sum;
\tvalue<8> p_twice;
\tvalue<8> p_shown;
\tvalue<8> p_early;
\tvalue<8> p_stored;
\tvalue<1> p_valid;
\tvalue<1> p_late;
\tp_sum = add_uu<8>(p_a.curr, p_b.curr);
\tp_twice = add_uu<8>(p_sum, p_sum);
\tp_shown = not_u<8>(p_a.curr);
\tp_early = not_u<8>(p_b.curr);
\tp_stored = not_u<8>(p_c.curr);
\tp_valid = p_start.curr;
\tp_late = not_u<1>(p_valid);
\tif (posedge_p_clk) {
\t\tp_kept.next = (p_valid ? and_uu<8>(p_twice, p_shown) : p_kept.curr);
\t\tp_other.next = (p_late ? p_early : value<8>{0u});
\t\tmemory_p_ram.update(tmp_1.index, p_stored, p_write.curr.repeat<8>().val(), 0);
\t\tmemory_p_ram.update(tmp_2.index, p_shown, p_mask.curr, 1);
\t}
\tp_out = p_shown;
}"""


def test_only_what_is_needed_for_nothing_but_enabled_writes_is_guarded():
    changed = [
        new.strip() for old, new in zip(MODEL.split("\n"), guarded(MODEL).split("\n"), strict=True) if old != new
    ]
    assert changed == [
        "if (p_start.curr) p_sum = add_uu<8>(p_a.curr, p_b.curr);",
        "if (p_start.curr) p_twice = add_uu<8>(p_sum, p_sum);",
        "if (p_write.curr) p_stored = not_u<8>(p_c.curr);",
        "if (p_valid) p_kept.next = and_uu<8>(p_twice, p_shown);",
        "if (p_write.curr) memory_p_ram.update(tmp_1.index, p_stored, p_write.curr.repeat<8>().val(), 0);",
    ]


def test_an_enable_that_reads_only_registers_guards_the_wires_above_it():
    model = MODEL.replace("not_u<1>(p_valid)", "not_u<1>(p_start.curr)")
    assert "\tif (not_u<1>(p_start.curr)) p_early = not_u<8>(p_b.curr);" in guarded(model).split("\n")
