layout(binding = 0) buffer Results { float results[]; };

int written = 0;
void put(float value) { results[written++] = value; }
void put(vec2 values) { put(values.x); put(values.y); }
void put(vec3 values) { put(values.xy); put(values.z); }
