"""Writes formats.gguf: blocks of every format, beside what the gguf package decodes them to."""

from pathlib import Path

import gguf
import numpy

writer = gguf.GGUFWriter(Path(__file__).with_name("formats.gguf"), "formats")
writer.add_custom_alignment(64)
writer.add_uint16("small", 7)
writer.add_float32("real", 0.5)
writer.add_bool("truth", True)
writer.add_array("words", ["a", "", "\N{SNOWMAN}"])
writer.add_array("numbers", [-1, 2])
random = numpy.random.default_rng(1)
for name in ["q8_0", "q4_0", "q4_1", "q5_0", "q5_1", "q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs", "mxfp4"]:
    kind = gguf.GGMLQuantizationType[name.upper()]
    values, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (2000, size), numpy.uint8)
    if name == "mxfp4":
        blocks[:3, 0] = [0, 1, 2]  # subnormal scales
    with numpy.errstate(all="ignore"):
        finite = blocks[numpy.isfinite(gguf.dequantize(blocks, kind)).all(1)]
    rows = finite[: 3 * 512 // values].reshape(3, -1)
    writer.add_tensor(name, rows, raw_dtype=kind)
    writer.add_tensor(f"{name}.decoded", gguf.dequantize(rows, kind))
writer.add_tensor("halves", numpy.arange(6, dtype=numpy.float16).reshape(1, 2, 3))
writer.add_tensor("integers", numpy.array([5, -6], numpy.int32))
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
