#version 450
// Derivatives of a value that is not linear, after the quad's left column has been demoted.
#extension GL_EXT_demote_to_helper_invocation : require

layout(location = 0) out vec4 slopes;

void main() {
  if (int(gl_FragCoord.x) == 40) demote;
  float area = floor(gl_FragCoord.x) * floor(gl_FragCoord.y);
  slopes = vec4(dFdxFine(area), dFdyFine(area), 0.0, 255.0) / 255.0;
}
