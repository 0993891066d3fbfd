/* A boot sector: loads the rest of the image, enters long mode with AVX-512, and calls kmain. */
        .section .boot, "ax"
        .code16
        .globl _start
_start: cli
        xor %ax, %ax
        mov %ax, %ds
        mov %ax, %es
        mov %ax, %ss
        mov $0x7c00, %sp

        /* Loads the image with 14 of the BIOS's extended reads, of 32 KiB each. */
        mov $14, %bp
1:      mov $disk_request, %si
        mov $0x42, %ah
        mov $0x80, %dl
        int $0x13
        addw $0x800, disk_request + 6
        addw $64, disk_request + 8
        dec %bp
        jnz 1b

        /* Enables the A20 line, so that addresses above 1 MiB do not wrap. */
        cli
        in $0x92, %al
        or $2, %al
        out %al, $0x92

        /* Page tables that map the first GiB to itself. */
        mov $0x1000, %di
        mov $0x1800, %cx
        xor %ax, %ax
        rep stosw
        movl $0x2003, 0x1000
        movl $0x3003, 0x2000
        mov $0x3000, %di
        mov $0x83, %eax
        mov $512, %cx
2:      mov %eax, (%di)
        add $0x200000, %eax
        add $8, %di
        loop 2b

        /* Enables PAE, SSE and XSAVE, and then long mode. */
        mov $0x40620, %eax
        mov %eax, %cr4
        mov $0x1000, %eax
        mov %eax, %cr3
        mov $0xc0000080, %ecx
        rdmsr
        or $0x100, %eax
        wrmsr
        lgdt gdt_pointer
        mov $0x80000033, %eax
        mov %eax, %cr0
        ljmp $8, $long_mode

        .code64
long_mode:
        mov $0x2000000, %esp
        /* Enables the x87, SSE, AVX and AVX-512 registers. */
        xor %ecx, %ecx
        xor %edx, %edx
        mov $0xe7, %eax
        xsetbv
        call kmain

        /* Bochs exits when this word is written to this port. */
        mov $shutdown, %esi
        mov $8, %ecx
        mov $0x8900, %dx
        rep outsb
        hlt

shutdown:     .ascii "Shutdown"
/* The BIOS's disk address packet: its size, sectors, target offset and segment, first sector. */
disk_request: .word 16, 64, 0, 0x7e0
              .quad 1
gdt:          .quad 0, 0x00209a0000000000
gdt_pointer:  .word 15
              .long gdt
              .org 510
              .word 0xaa55
