#include "part.hpp"

namespace botguard {

std::unique_ptr<Part> make_feeds_part(const Services& /*services*/) { return nullptr; }

}  // namespace botguard
