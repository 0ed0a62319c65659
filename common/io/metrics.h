#pragma once

#include <map>
#include <memory>
#include <string>

#include "common/base/histogram.h"

namespace idlease {

// One scrape, in Prometheus's text format. The cores keep plain counters, and this reads them off.
class MetricsPage {
 public:
  static constexpr std::string_view kContentType = "text/plain; version=0.0.4; charset=utf-8";

  using Labels = std::map<std::string, std::string>;

  // Names are given without the prefix "idlease_". One that ends in "_total" is a counter.
  struct Metric {
    std::string_view name;
    std::string_view help;
  };

  // It starts with idlease_build_info.
  MetricsPage();
  ~MetricsPage();

  void Add(const Metric& metric, double value, const Labels& labels = {});
  void Add(const Metric& metric, const Histogram& histogram);

  std::string Text() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace idlease
