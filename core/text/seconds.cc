#include "core/text/seconds.h"

#include <charconv>
#include <system_error>

#include "core/shape/refuse.h"

namespace shapecache::text {

std::chrono::milliseconds ParseSeconds(std::string_view text, double least) {
  constexpr double kDay = 86400;
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  const std::string_view unit(end, text.end());
  const bool in_range = seconds >= least && seconds <= kDay;
  if (error != std::errc() || (!unit.empty() && unit != "s") || !in_range) {
    internal::Refuse(internal::Quoted{text}, " is not a number of seconds from ", least, " to ",
                     kDay);
  }
  return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace shapecache::text
