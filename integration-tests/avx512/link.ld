/* One flat image, where the BIOS loads a boot sector. */
SECTIONS {
  . = 0x7c00;
  .all : { *(.boot) *(.text*) *(.rodata*) *(.data*) *(.bss*) }
  /DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) }
}
