"""Small modules of PTX around a few lines."""

REGISTERS = ".reg .pred p<4>; .reg .b8 b<5>; .reg .b16 h<5>; .reg .b32 r<9>, t; .reg .b64 d<9>, out;"


def header(target="sm_90", version="8.8"):
    return f".version {version}\n.target {target}\n.address_size 64\n"


def entry(body, name="k", attributes=""):
    """`out` is the kernel's one pointer and `t` its thread. r8 is the address of the thread's word in `tile`."""
    return f""".entry {name}(.param .u64 pointer) {attributes} {{ {REGISTERS} .shared .align 16 .b8 tile[512];
        ld.param.u64 out, [pointer]; mov.u32 t, %tid.x; mov.u32 r8, tile; mad.lo.u32 r8, t, 4, r8;
        {body}
        }}\n"""


def module(body, target="sm_90", before="", attributes=""):
    return header(target) + before + entry(body, attributes=attributes)


def line_of(text, marker):
    return 1 + text[: text.index(marker)].count("\n")


# Writes r0 to the thread's word of `out`.
STORE = "mad.wide.u32 d8, t, 4, out; st.global.u32 [d8], r0;"
