cbuffer Light : register(b0) { float4 tint; float power; float unused; float edge; };
Texture2D albedo : register(t1);
SamplerState nearest : register(s2);

float4 main(float2 uv : TEXCOORD0) : SV_Target {
  float4 base = albedo.Sample(nearest, uv);
  float scale = 2.0 / power;
  return base * tint * scale;
}
