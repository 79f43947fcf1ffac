// As normals.frag.

float3 unit(float3 direction) {
  float size = length(direction);
  return direction / size;  // the division
}

float4 main([[vk::location(0)]] nointerpolation float4 color : COLOR) : SV_Target {
  float3 bent = color.xyz * 2.0;  // the doubling
  float3 scaled = unit(bent);  // the call
  return float4(scaled, 1.0);  // the output
}
