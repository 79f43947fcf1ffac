struct Lamp {
  color: vec3f,
  reach: f32,
}

@group(0) @binding(0) var<uniform> lamp: Lamp;

@vertex fn cover(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
  return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0.5, 1);
}

@fragment fn shade(@builtin(position) at: vec4f) -> @location(0) vec4f {
  let left = lamp.reach - floor(at.x);
  let falloff = sqrt(left); // planted
  return vec4f(lamp.color * (falloff / 8), 1);
}
