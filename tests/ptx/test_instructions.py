"""Each instruction on edge cases and random bits, against Python's integers and fractions, NumPy and ml_dtypes."""

import functools
import itertools
import math
import operator
import re
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from snippets import entry, header, line_of, module
from stand_in import CudaError, Gpu, ptxas_errors

COUNT = 160
WIDTHS = {"p": 1, "b": 8, "h": 16, "r": 32, "d": 64}
LETTERS = {8: "h", 16: "h", 32: "r", 64: "d"}
FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
NARROW = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m3": ml_dtypes.float6_e2m3fn,
    "e3m2": ml_dtypes.float6_e3m2fn,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
DTYPES = FLOATS | NARROW
INFO = {name: ml_dtypes.finfo(dtype) for name, dtype in DTYPES.items()}
ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
CASES = {}


def case(line, inputs, reference, result=None):
    """Register 0 of some letter is the result, and 1 to 4 are inputs of the types named. `result` names its floats."""
    CASES[line] = (inputs.split(), reference, result)


def width(name):
    return int(re.search(r"\d+", name)[0]) * (2 if name.endswith("x2") else 1)


def signed(value, bits):
    value %= 1 << bits
    return value - (value >> (bits - 1) << bits)


def floats_of(name, codes):
    size = np.dtype(DTYPES[name]).itemsize
    return (codes & np.uint64(2 ** INFO[name].bits - 1)).astype(f"u{size}").view(DTYPES[name]).astype(float)


def sample(name, rng):
    """Codes of a type, and the values that they stand for."""
    codes = rng.integers(0, 2**64, COUNT, np.uint64)
    if name.endswith("x2"):
        (low, lows), (high, highs) = sample(name[:-2], rng), sample(name[:-2], rng)
        stride = {"e2m1x2": 4}.get(name, 8 * np.dtype(DTYPES[name[:-2]]).itemsize)
        return low | high << np.uint64(stride), list(zip(lows, highs, strict=True))
    if name in DTYPES:
        if name in FLOATS:
            info = INFO[name]
            edges = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, info.max, info.smallest_subnormal, -info.smallest_normal]
            ties = rng.integers(-40, 40, 40) / 8 * 2.0 ** rng.integers(-3, 8, 40)
            values = [*rng.choice(np.array(edges, float), 40), *ties, *rng.normal(0, 3, 50)]
            codes[:130] = np.array(values).astype(DTYPES[name]).view(f"u{info.bits // 8}")
            rng.shuffle(codes[20:])
        return codes & np.uint64(2 ** INFO[name].bits - 1), floats_of(name, codes).tolist()
    bits = 1 if name == "pred" else 7 if name == "small" else width(name)
    edges = np.array([0, 1, 2, 2**64 - 1, 2 ** (bits - 1), 2 ** (bits - 1) - 1], np.uint64)
    codes[:60] = rng.choice(edges, 60)
    codes[60:90] >>= rng.integers(0, 64, 30, np.uint64)
    codes &= np.uint64(2**bits - 1)
    return codes, [signed(c, bits) if re.fullmatch(r"s\d+", name) else c for c in codes.tolist()]


def rounded(exact, name, mode="rn", saturates=False):
    """The value of a format that a fraction rounds to. Floats that are zero or not finite stand for themselves."""
    info = INFO[name]
    if isinstance(exact, float) and not (exact and math.isfinite(exact)):
        return math.copysign(float(info.max), exact) if saturates and math.isinf(exact) else exact
    exact = Fraction(exact)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    value, sign = abs(ROUNDINGS[mode](exact / unit) * unit), -1 if exact < 0 else 1
    if value > float(info.max):
        value = math.inf if mode in ("rn", "rm" if exact < 0 else "rp") and not saturates else info.max
    return sign * float(value)


def flushed(value):
    return math.copysign(0, value) if abs(value) < 2**-126 else value


def add_integer_cases(name):
    bits, x = width(name), LETTERS[width(name)]

    def quotient(a, b):
        return math.trunc(Fraction(a, b)) if b else None

    binary = {"add": operator.add, "sub": operator.sub, "mul.lo": operator.mul, "min": min, "max": max, "div": quotient}
    binary |= {"mul.hi": lambda a, b: a * b >> bits, "rem": lambda a, b: a - b * quotient(a, b) if b else None}
    for op, f in binary.items():
        case(f"{op}.{name} {x}0, {x}1, {x}2", f"{name} {name}", f)
    ternary = {"mad.lo": lambda a, b, c: a * b + c, "mad.hi": lambda a, b, c: (a * b >> bits) + c}
    for op, f in (ternary | {"sad": lambda a, b, c: abs(a - b) + c}).items():
        case(f"{op}.{name} {x}0, {x}1, {x}2, {x}3", f"{name} " * 3, f)
    for op in ("eq", "ne", "lt", "le", "gt", "ge"):
        case(f"setp.{op}.{name} p0, {x}1, {x}2", f"{name} {name}", getattr(operator, op))
    case(f"shr.{name} {x}0, {x}1, r2", f"{name} small", operator.rshift)
    if bits < 64:
        y = LETTERS[2 * bits]
        case(f"mad.wide.{name} {y}0, {x}1, {x}2, {y}3", f"{name} {name} u{2 * bits}", ternary["mad.lo"])
    if bits > 16:

        def field(a, start, length):
            return signed(a >> start, length) if name[0] == "s" and length else (a >> start) % (1 << length)

        case(f"bfe.{name} {x}0, {x}1, r2, r3", f"{name} small small", field)
        case(f"bfind.{name} r0, {x}1", name, lambda a: max(a, ~a).bit_length() - 1)
    if name[0] == "s":
        case(f"neg.{name} {x}0, {x}1", name, operator.neg)
        case(f"abs.{name} {x}0, {x}1", name, abs)


def add_bit_cases(name):
    bits, x = width(name), LETTERS[width(name)]
    for op, f in {"and": operator.and_, "or": operator.or_, "xor": operator.xor}.items():
        case(f"{op}.{name} {x}0, {x}1, {x}2", f"{name} {name}", f)
    case(f"not.{name} {x}0, {x}1", name, operator.invert)
    case(f"cnot.{name} {x}0, {x}1", name, operator.not_)
    case(f"shl.{name} {x}0, {x}1, r2", f"{name} small", operator.lshift)
    case(f"selp.{name} {x}0, {x}1, {x}2, p3", f"{name} {name} pred", lambda a, b, c: a if c else b)
    if bits > 16:

        def inserted(a, b, start, length):
            return sum((a >> i - start if start <= i < start + length else b >> i) % 2 << i for i in range(bits))

        case(f"popc.{name} r0, {x}1", name, int.bit_count)
        case(f"clz.{name} r0, {x}1", name, lambda a: bits - a.bit_length())
        case(f"brev.{name} {x}0, {x}1", name, lambda a: int(f"{a:0{bits}b}"[::-1], 2))
        case(f"bfi.{name} {x}0, {x}1, {x}2, r3, r4", f"{name} {name} small small", inserted)


def parts(word, bits, is_signed=False):
    return [signed(word >> at, bits) if is_signed else (word >> at) % 2**bits for at in range(0, 32, bits)]


def permuted(a, b, selectors):
    source = parts(a, 8) + parts(b, 8)
    picked = [255 * (source[s - 8] >> 7) if s > 7 else source[s] for s in selectors[:4]]
    return int.from_bytes(bytes(picked), "little")


def dot(xs, ys):
    return sum(map(operator.mul, xs, ys))


def add_word_cases():
    def ternary(op, f, last=""):
        case(f"{op} r0, r1, r2, r3{last}", "u32 u32 u32", f)

    ternary("prmt.b32", lambda a, b, c: permuted(a, b, parts(c, 4)))
    modes = {"f4e": operator.add, "b4e": lambda c, i: (c - i) % 8, "rc8": lambda c, i: c, "ecl": max, "ecr": min}
    for mode, f in (modes | {"rc16": lambda c, i: c % 2 * 2 + i % 2}).items():
        ternary(f"prmt.b32.{mode}", lambda a, b, c, f=f: permuted(a, b, [f(c % 4, i) for i in range(4)]))
    ternary("lop3.b32", lambda a, b, c: a & b | ~c, f", {(0xF0 & 0xCC | ~0xAA) % 256}")
    ternary("shf.l.wrap.b32", lambda a, b, c: (b << 32 | a) << c % 32 >> 32)
    ternary("shf.r.clamp.b32", lambda a, b, c: (b << 32 | a) >> min(c, 32))
    ternary("dp4a.s32.u32", lambda a, b, c: c + dot(parts(a, 8, True), parts(b, 8)))
    ternary("dp4a.u32.s32", lambda a, b, c: c + dot(parts(a, 8), parts(b, 8, True)))
    ternary("dp2a.hi.s32.s32", lambda a, b, c: c + dot(parts(a, 16, True), parts(b, 8, True)[2:]))
    ternary("mad24.hi.s32", lambda a, b, c: c + (signed(a, 24) * signed(b, 24) >> 16))
    case("add.sat.s32 r0, r1, r2", "s32 s32", lambda a, b: min(max(a + b, -(2**31)), 2**31 - 1))
    case("add.u16x2 r0, r1, r2", "u32 u32", lambda a, b: (a + b) % 65536 + ((a >> 16) + (b >> 16) << 16))
    case("min.relu.s32 r0, r1, r2", "s32 s32", lambda a, b: max(0, min(a, b)))
    case("szext.wrap.s32 r0, r1, r2", "u32 small", lambda a, n: signed(a, n % 32) if n % 32 else 0)
    case("bmsk.clamp.b32 r0, r1, r2", "small small", lambda start, length: 2**length - 1 << start)
    case("add.cc.u32 r5, r1, r2; addc.u32 r0, r3, 0", "u32 u32 u32", lambda a, b, c: c + (a + b >> 32))
    case("sub.cc.u64 d5, d1, d2; subc.u64 d0, d3, 0", "u64 u64 u64", lambda a, b, c: c - (a < b))
    case("mad.lo.cc.u32 r5, r1, r2, r3; madc.hi.u32 r0, r1, r2, 0", "u32 u32 u32", lambda a, b, c: a * b + c >> 32)
    case("setp.lo.and.u32 p3|p0, r1, r2, !p3", "u32 u32 pred", lambda a, b, c: a >= b and not c)
    case("set.gt.u32.f32 r0, r1, r2", "f32 f32", lambda a, b: -(a > b))
    case("mov.b64 {h1, h2, h3, h4}, d1; mov.b32 r0, {h4, h2}", "u64", lambda a: a >> 48 | a & 0xFFFF0000)
    case("not.pred p1, p1; xor.pred p0, p1, p2", "pred pred", operator.eq)


def arithmetic(f, name, mode):
    def reference(*values):
        if not all(map(math.isfinite, values)) or (f is operator.truediv and not values[1]):
            return float(f(*(np.longdouble(v) for v in values)))
        if exact := f(*map(Fraction, values)):
            return rounded(exact, name, mode)
        if mode == "rm" and f not in (operator.mul, operator.truediv):  # A sum of opposites is -0.
            return -float(f(*(v if i == 0 and len(values) == 3 else -v for i, v in enumerate(values))))
        return float(f(*values))

    return reference


def paired(f):
    return lambda *pairs: tuple(map(f, *pairs))


def fma(a, b, c):
    return a * b + c


def extreme(f):
    return lambda a, b: b if a != a else a if b != b else f(a, b, key=lambda v: (v, math.copysign(1, v)))


def add_float_cases(name):
    x, is_half = LETTERS[width(name)], width(name) == 16

    def add(op, count, f):
        case(f"{op}.{name} " + ", ".join(f"{x}{i}" for i in range(count + 1)), f"{name} " * count, f, name)
        if is_half:
            operands = ", ".join(f"r{i}" for i in range(count + 1))
            case(f"{op}.{name}x2 {operands}", f"{name}x2 " * count, paired(f), name + "x2")

    operations = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "fma": fma}
    for mode in ["rn"] if is_half else ROUNDINGS:
        for op, f in (operations if is_half else operations | {"div": operator.truediv}).items():
            add(f"{op}.{mode}", 3 if op == "fma" else 2, arithmetic(f, name, mode))
        if not is_half:
            add(f"rcp.{mode}", 1, functools.partial(arithmetic(operator.truediv, name, mode), 1.0))
    add("min", 2, extreme(min))
    add("max", 2, extreme(max))
    add("neg", 1, operator.neg)
    add("abs", 1, abs)
    if name != "f64":
        add("max.NaN", 2, lambda a, b: math.nan if a != a or b != b else extreme(max)(a, b))
    if not is_half:
        add("sqrt.rn", 1, lambda a: float(np.sqrt(FLOATS[name](a))))
        add("copysign", 2, lambda a, b: math.copysign(b, a) if a == a else None)
        case(f"testp.finite.{name} p0, {x}1", name, math.isfinite)
    relations = {"lt": operator.lt, "ne": lambda a, b: a < b or a > b, "geu": lambda a, b: not a < b}
    for op, f in (relations | {"neu": operator.ne, "nan": lambda a, b: a != a or b != b}).items():
        case(f"setp.{op}.{name} p0, {x}1, {x}2", f"{name} {name}", f)


def to_bits(value):
    return int(np.float32(value).view(np.uint32))


def from_bits(bits):
    return float(np.uint32(bits).view(np.float32))


def add_modifier_cases():
    fused, product = arithmetic(fma, "f32", "rn"), arithmetic(operator.mul, "f32", "rn")
    case("fma.rn.ftz.f32 r0, r1, r2, r3", "f32 f32 f32", lambda *v: flushed(fused(*map(flushed, v))), "f32")
    case("mul.sat.f32 r0, r1, r2", "f32 f32", lambda a, b: min(1, p) if (p := product(a, b)) > 0 else 0.0, "f32")
    case("fma.rn.f32x2 d0, d1, d2, d3", "f32x2 " * 3, paired(fused), "f32x2")
    case("fma.rn.f32.f16 r0, h1, h2, r3", "f16 f16 f32", fused, "f32")
    case("setp.eq.ftz.f32 p0, r1, r2", "f32 f32", lambda a, b: flushed(a) == flushed(b))
    functions = {"ex2": np.exp2, "lg2": np.log2, "sin": np.sin, "cos": np.cos, "rsqrt": lambda a: 1 / np.sqrt(a)}
    for op, f in functions.items():
        case(f"{op}.approx.ftz.f32 r0, r1", "f32", lambda a, f=f: flushed(rounded(float(f(flushed(a))), "f32")), "f32")
    case("cvt.rz.tf32.f32 r0, r1", "f32", lambda a: from_bits(to_bits(a) >> 13 << 13) if a == a else a, "f32")
    case("cvt.rna.tf32.f32 r0, r1", "f32", lambda a: from_bits(to_bits(a) + 4096 >> 13 << 13) if a == a else a, "f32")
    half_fused = arithmetic(fma, "f16", "rn")
    case("fma.rn.relu.f16 h0, h1, h2, h3", "f16 " * 3, lambda *v: 0.0 if (r := half_fused(*v)) <= 0 else r, "f16")
    case("tanh.approx.f16 h0, h1", "f16", lambda a: rounded(math.tanh(a), "f16"), "f16")


def limits(name):
    return (-(2 ** (width(name) - 1)), 2 ** (width(name) - 1) - 1) if name[0] == "s" else (0, 2 ** width(name) - 1)


def add_conversion(to, source, mode):
    operands = f"{to}.{source} {LETTERS[width(to)]}0, {LETTERS[width(source)]}1"
    low, high = limits(to)

    def to_integer(a):
        if a != a:  # The manual's rule.
            return signed(2 ** (width(to) - 1), width(to) + (to[0] == "u")) if "64" in to + source else 0
        return min(max(ROUNDINGS[mode](a) if math.isfinite(a) else a, low), high)

    def to_whole(a):
        return math.copysign(ROUNDINGS[mode](a), a) if math.isfinite(a) else a

    if to not in FLOATS and source not in FLOATS:
        case(f"cvt.{operands}", source, lambda a: (a - low) % 2 ** width(to) + low)
        if limits(source)[0] < low or limits(source)[1] > high:
            case(f"cvt.sat.{operands}", source, lambda a: min(max(a, low), high))
    elif to not in FLOATS:
        case(f"cvt.{mode}i.{operands}", source, to_integer)
    elif to == source:
        case(f"cvt.{mode}i.{operands}", source, to_whole, to)
    else:
        is_exact = source in FLOATS and width(source) < width(to)
        case(f"cvt{'' if is_exact else '.' + mode}.{operands}", source, lambda a: rounded(a, to, mode), to)


def add_packing_cases(name):
    x = "b" if name == "e2m1" else "h" if name in NARROW else "r"

    def narrowed(a, relu=False):
        if a != a:
            return a if INFO[name].bits >= 8 else float(INFO[name].max)
        return float(DTYPES[name](0 if relu and a <= 0 else np.clip(a, float(INFO[name].min), float(INFO[name].max))))

    for option, f in {"": narrowed, ".relu": lambda a: narrowed(a, True)}.items():
        line = f"cvt.rn{option}.satfinite.{name}x2.f32 {x}0, r1, r2"
        case(line, "f32 f32", lambda a, b, f=f: (f(b), f(a)), name + "x2")
    if name in NARROW:
        case(f"cvt.rn.f16x2.{name}x2 r0, {x}1", name + "x2", lambda a: a, "f16x2")
    if INFO[name].bits == 8:
        case(f"cvt.rn.satfinite.{name}x2.f16x2 h0, r1", "f16x2", paired(narrowed), name + "x2")


def scale_code(value, rounding):
    if not math.isfinite(value):
        return 255 if value != value else 254
    return min(max(rounding(math.log2(abs(value))) + 127, 0), 254) if value else 0


for type_name in ("u16", "s16", "u32", "s32", "u64", "s64"):
    add_integer_cases(type_name)
for type_name in ("b16", "b32", "b64"):
    add_bit_cases(type_name)
for type_name in FLOATS:
    add_float_cases(type_name)
for type_name in ("f16", "bf16", *NARROW):
    add_packing_cases(type_name)
add_word_cases()
add_modifier_cases()
for pair, rounding in zip(
    itertools.product(["s8", "u8", "u16", "s32", "u32", "s64", "u64", *FLOATS], repeat=2), itertools.cycle(ROUNDINGS)
):
    if not ("bf16" in pair and "8" in "".join(pair)):
        for each in [rounding, "rn"] if "f32" in pair else [rounding]:
            add_conversion(*pair, each)
case(
    "cvt.rp.satfinite.ue8m0x2.f32 h0, r1, r2",
    "f32 f32",
    lambda a, b: scale_code(a, math.ceil) << 8 | scale_code(b, math.ceil),
)
case(
    "cvt.rn.bf16x2.ue8m0x2 r0, h1",
    "u16",
    lambda a: tuple(2.0 ** (code - 127) if code < 255 else math.nan for code in parts(a, 8)[:2]),
    "bf16x2",
)


def result_letter(line):
    return re.search(r"\b([pbhrd])0\b", line)[1]


def body_of(line):
    """A thread has five 64-bit words: the result, and four inputs."""
    text = "mad.wide.u32 out, t, 40, out;"
    for letter, index in sorted(set(re.findall(r"\b([pbhrd])([1-4])\b", line))):
        at = f"[out+{8 * int(index)}]"
        text += f"ld.b32 r7, {at}; setp.ne.u32 p{index}, r7, 0;" if letter == "p" else ""
        text += f"ld.b{WIDTHS[letter]} {letter}{index}, {at};" if letter != "p" else ""
    x = result_letter(line)
    return f"{text}\n{line};\n" + (
        "selp.b32 r0, 1, 0, p0; st.b32 [out], r0;" if x == "p" else f"st.b{WIDTHS[x]} [out], {x}0;"
    )


def group_of(line):
    return re.match(r"\w+", line)[0]


@pytest.fixture(scope="module")
def kernels():
    # One kernel that branches to each case assembles far sooner than a kernel for each.
    jumps = "".join(f"setp.eq.u32 p0, r0, {i}; @p0 bra case{i};\n" for i in range(len(CASES)))
    bodies = "".join(f"case{i}: {body_of(line)} ret;\n" for i, line in enumerate(CASES))
    return Gpu("sm_100").load(module(f"ld.u32 r0, [out]; bar.sync 0;\n{jumps}{bodies}", "sm_100a"))


@pytest.mark.parametrize("opcode", sorted(set(map(group_of, CASES))))
@np.errstate(all="ignore")
def test_results(kernels, opcode):
    wrong = []
    for index, (line, (inputs, reference, result)) in enumerate(CASES.items()):
        if group_of(line) != opcode:
            continue
        rng = np.random.default_rng(index)
        codes, values = zip(*(sample(name, rng) for name in inputs), strict=True)
        words = np.zeros((COUNT, 5), np.uint64)
        words[0, 0], words[:, 1 : 1 + len(codes)] = index, np.transpose(codes)
        kernels.run("k", 1, COUNT, words)
        bits = WIDTHS[result_letter(line)]
        if result is None:
            got = [word % 2**bits for word in words[:, 0].tolist()]
        elif result.endswith("x2"):
            halves = (floats_of(result[:-2], words[:, 0] >> np.uint64(at)).tolist() for at in (0, bits // 2))
            got = list(zip(*halves, strict=True))
        else:
            got = floats_of(result, words[:, 0]).tolist()
        for arguments, actual in zip(zip(*values, strict=True), got, strict=True):
            expected = reference(*arguments)
            if expected is None:
                continue
            expected = expected % 2**bits if result is None else np.array(expected, float).tolist()
            if repr(expected) != repr(actual if not isinstance(actual, tuple) else list(actual)):
                wrong.append(f"{line} of {arguments} gave {actual}, not {expected}")
                break
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("target", ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120a"])
def test_a_target_has_the_instructions_that_ptxas_gives_it(target):
    gpu, lines = Gpu(target.rstrip("a")), [*CASES, "redux.sync.add.u32 r0, r1, -1", "atom.add.noftz.bf16 h0, [d1], h1"]
    # The last line is wrong everywhere, so that ptxas stops before it makes code.
    text = module("".join(f"\n{line}; // {i}." for i, line in enumerate(lines)) + "\nadd.f32 r0, h1, h1;", target)
    first = line_of(text, "// 0.")
    lacking = {int(n) - first for n in re.findall(r"line (\d+); error", ptxas_errors(text))}

    def is_refused(line):
        try:
            gpu.cuda.cuModuleUnload(gpu.cuda.get("cuModuleLoadData", (header(target) + entry(line + ";")).encode()))
        except CudaError:
            return True
        return False

    assert [line for i, line in enumerate(lines) if is_refused(line) != (i in lacking)] == []
