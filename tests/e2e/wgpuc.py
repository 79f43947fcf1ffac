"""Writes WebGPU Inspector's files, from the notes on its format.

The frame clears a canvas of 16 by 16 to blue. Command 8 paints its left half with a uniform, which is orange. Then a
bundle paints the top right quarter green. A second pass, of compute, does nothing.
"""

import base64
import json
import struct

SIDE = 16
BLUE, ORANGE, GREEN = (0, 0, 255, 255), (255, 128, 0, 255), (0, 255, 0, 255)
DRAW = 8
WGSL = """struct Paint { color: vec4f }
@group(0) @binding(0) var<uniform> paint: Paint;
@vertex fn place(@location(0) corner: vec2f) -> @builtin(position) vec4f {
  return vec4f(corner, 0, 1);
}
@fragment fn fill() -> @location(0) vec4f {
  let scaled = paint.color / 255;
  return scaled;
}"""
CORNERS = [[-1, -1], [3, -1], [-1, 3]]


def floats(*numbers):
    return struct.pack(f"<{len(numbers)}f", *numbers)


def picture():
    rows = [[ORANGE] * 8 + [GREEN if y < 8 else BLUE] * 8 for y in range(SIDE)]
    return b"".join(bytes(channel for pixel in row for channel in pixel).ljust(256, b"\0") for row in rows)


def ref(number):
    return {"__id": number}


def frame(uniforms=True, label="Paint"):
    """The document, with bytes where its payloads are."""
    group = {"layout": ref(99), "entries": [{"binding": 0, "resource": {"buffer": ref(4)}}]}
    attributes = [{"shaderLocation": 0, "offset": 0, "format": "float32x2"}]
    pipeline = {
        "layout": "auto",
        "vertex": {"module": ref(2), "buffers": [{"arrayStride": 8, "attributes": attributes}]},
        "fragment": {"module": ref(2), "targets": [{"format": "rgba8unorm"}]},
    }
    canvas = {"size": [SIDE, SIDE], "format": "rgba8unorm", "usage": 16}
    bundled = [
        ("setPipeline", [ref(5)]),
        ("setBindGroup", [0, ref(8)]),
        ("setVertexBuffer", [0, ref(3)]),
        ("draw", [3]),
    ]
    objects = [
        (1, "Device", "", {}),
        (2, "ShaderModule", "paint.wgsl", {"code": WGSL}),
        (3, "Buffer", "Corners", {"size": 24, "usage": 32}),
        (4, "Buffer", "Orange", {"size": 16, "usage": 64}),
        (5, "RenderPipeline", "Painter", pipeline),
        (6, "BindGroup", "", group),
        (7, "Buffer", "Green", {"size": 16, "usage": 64}),
        (8, "BindGroup", "", group | {"entries": [{"binding": 0, "resource": {"buffer": ref(7)}}]}),
        (9, "RenderBundle", "", {"commands": [{"method": method, "args": args} for method, args in bundled]}),
        (-10, "Texture", "", canvas),
        (-10.5, "TextureView", "", {}),
    ]
    objects = {str(one[0]): dict(zip(("id", "type", "label", "descriptor"), one, strict=True)) for one in objects}
    objects["-10.5"]["texture"] = ref(-10)
    objects["-10"]["mipData"] = [{"mipLevel": 0, "bytes": picture()}]

    def holding(data, kept=True):
        return {"bufferData": [{"entryIndex": 0, "bytes": data}]} if kept else {}

    def timed(first):
        return {"timestampWrites": {"beginningOfPassWriteIndex": first, "endOfPassWriteIndex": first + 1}}

    target = {"view": ref(-10.5), "loadOp": "clear", "storeOp": "store", "clearValue": [0, 0, 1, 1]}
    begin = {"label": label, "colorAttachments": [target], **timed(0)}
    in_pass = [
        ("setPipeline", [ref(5)], {}),
        ("setBindGroup", [0, ref(8)], holding(floats(*GREEN), uniforms)),
        ("setBindGroup", [0, ref(6)], holding(floats(*ORANGE), uniforms)),
        ("setVertexBuffer", [0, ref(3)], holding(floats(*(one for corner in CORNERS for one in corner)))),
        ("setScissorRect", [0, 0, 8, 16], {}),
        ("draw", [3], {}),
        ("setScissorRect", [8, 0, 8, 8], {}),
        ("executeBundles", [[ref(9)]], {}),
        ("end", [], {}),
    ]
    calls = [
        ("GPUCanvasContext", 0, "getCurrentTexture", [], {"result": -10}),
        ("GPUDevice", 1, "createCommandEncoder", [], {"result": "_1"}),
        ("GPUCommandEncoder", "_1", "beginRenderPass", [begin], {"result": "_2", "duration": 1.5}),
        *(("GPURenderPassEncoder", "_2", *one) for one in in_pass),
        ("GPUCommandEncoder", "_1", "beginComputePass", [{"label": "Nothing", **timed(2)}], {"result": "_12"}),
        ("GPUComputePassEncoder", "_12", "end", [], {}),
        ("GPUCommandEncoder", "_1", "finish", [], {"result": "_14"}),
        ("GPUQueue", 98, "submit", [[ref("_14")]], {}),
    ]
    commands = [
        {"index": index, "commandId": index, "class": owner, "object": on, "method": method, "args": args, **more}
        for index, (owner, on, method, args, more) in enumerate(calls)
    ]
    head = {"schemaVersion": "1.1", "tool": "webgpu_inspector", "toolVersion": "1.6.0", "frame": 7}
    return head | {"validationErrors": [], "objects": objects, "commands": commands}


def with_payloads(value, refer):
    if isinstance(value, list):
        return [with_payloads(one, refer) for one in value]
    if not isinstance(value, dict):
        return value
    rest = {key: with_payloads(one, refer) for key, one in value.items() if key != "bytes"}
    return rest | {"__typedArray": "Uint8Array", **refer(value["bytes"])} if "bytes" in value else rest


def numbered(document):
    payloads = []

    def refer(data):
        payloads.append(data)
        return {"__payloadId": len(payloads) - 1, "__byteLength": len(data)}

    return with_payloads(document, refer), payloads


def container(document, blobs=b""):
    text = json.dumps(document).encode()
    start = b"WGPUCAP 1 %d\n" % len(text) + text
    return start + b"\n" * (-len(start) % 8) + blobs


def as_wgpuc(document):
    document, payloads = numbered(document)
    table, blobs = [], b""
    for data in payloads:
        table.append([len(blobs), len(data)])
        blobs += data + bytes(-len(data) % 8)
    return container({"payloadTable": table} | document, blobs)


def as_json(document):
    inline = with_payloads(document, lambda data: {"__base64": base64.b64encode(data).decode()})
    return json.dumps(inline | {"schemaVersion": "1.0"}, indent=2).encode()


def as_ndjson(document):
    document, payloads = numbered(document)
    lines = [{"__payloadId": index, "base64": base64.b64encode(data).decode()} for index, data in enumerate(payloads)]
    return "".join(json.dumps(line) + "\n" for line in [document, *lines]).encode()
