#include "botguard/lookup/offline.hpp"

#include "botguard/lookup/as_database.hpp"
#include "botguard/lookup/published_ranges.hpp"

namespace botguard {

Result<> add_offline_lookups(const LookupSettings& settings, PipelineSettings& pipeline) {
  for (const RangeSource& source : settings.crawler_ranges) {
    if (source.is_url()) continue;
    const auto list = read_published_ranges(source.place);
    if (!list) return list.error();
    std::vector<Range>& ranges = pipeline.crawler_ranges[source.engine];
    ranges.insert(ranges.end(), list->ranges.begin(), list->ranges.end());
  }
  if (settings.as_database.empty()) return {};
  const auto database = AsDatabase::open(settings.as_database);
  if (!database) return database.error();
  pipeline.find_as = std::bind_front(&AsDatabase::find, *database);
  return {};
}

}  // namespace botguard
