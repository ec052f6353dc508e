#include "commands.hpp"

namespace botguard::cli {

void tune(const Options& /*options*/) { throw Failure{Exit::failed, "this build lacks it"}; }

}  // namespace botguard::cli
