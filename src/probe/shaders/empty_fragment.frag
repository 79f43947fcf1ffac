#version 450
// Stands in where a draw has no fragment shader, or where only its coverage matters.

void main() {}
