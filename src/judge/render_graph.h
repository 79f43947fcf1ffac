#pragma once

#include "judge/survey.h"

namespace gpuwhy::judge {

// The keys that the `graph` operation documents, for one page of the passes.
Json graph_json(Survey& survey, capture::Page page);
// All of the passes, for Graphviz. Textures, meshes and uniforms that no pass writes are left out.
std::string graph_dot(Survey& survey);

}  // namespace gpuwhy::judge
