/* All in the one RAM. The processor begins at address 0. */
ENTRY(start)
SECTIONS
{
    .text 0 : { *(.text.start) *(.text .text.*) *(.rodata .rodata.* .srodata .srodata.*) }
    .data ALIGN(0x1000) : { *(.data .data.* .sdata .sdata.*) *(.sbss .sbss.* .bss .bss.*) }
    /DISCARD/ : { *(.eh_frame) }
}
