#include "part.hpp"

namespace botguard {

std::unique_ptr<Part> make_waves_part(const Services& /*services*/) { return nullptr; }

}  // namespace botguard
