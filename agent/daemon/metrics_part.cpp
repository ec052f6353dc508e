#include "part.hpp"

namespace botguard {

std::unique_ptr<Part> make_metrics_part(const Services& /*services*/) { return nullptr; }

}  // namespace botguard
