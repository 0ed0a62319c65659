#include "common/io/metrics.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>

#include "common/io/program.h"

namespace idlease {

struct MetricsPage::Families {
  prometheus::ClientMetric& NewSample(const Metric& metric, prometheus::MetricType type) {
    const auto [place, is_new] = places.try_emplace(metric.name, all.size());
    if (is_new) all.push_back({fmt::format("idlease_{}", metric.name), std::string(metric.help), type});
    return all[place->second].metric.emplace_back();
  }

  std::vector<prometheus::MetricFamily> all;
  std::map<std::string_view, std::size_t> places;
};

MetricsPage::MetricsPage() : families_(std::make_unique<Families>()) {
  Add({"build_info", "Always 1, with the version as a label."}, 1, {{"version", std::string(kVersion)}});
}

MetricsPage::~MetricsPage() = default;

void MetricsPage::Add(const Metric& metric, double value, const Labels& labels) {
  prometheus::ClientMetric& sample =
      families_->NewSample(metric, metric.name.ends_with("_total") ? prometheus::MetricType::Counter
                                                                   : prometheus::MetricType::Gauge);
  sample.counter.value = sample.gauge.value = value;
  for (const auto& [name, text] : labels) sample.label.push_back({name, text});
}

void MetricsPage::Add(const Metric& metric, const Histogram& histogram) {
  auto& sample = families_->NewSample(metric, prometheus::MetricType::Histogram).histogram;
  sample.sample_sum = histogram.seconds;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    sample.bucket.push_back(
        {sample.sample_count += histogram.counts[i],
         i < Histogram::kBounds.size() ? Histogram::kBounds[i] : std::numeric_limits<double>::infinity()});
  }
}

std::string MetricsPage::Text() const { return prometheus::TextSerializer().Serialize(families_->all); }

}  // namespace idlease
