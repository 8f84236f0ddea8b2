// Chooses the class and the activity of the Open Cybersecurity Schema Framework that a log record is an event of.
#pragma once

#include "store/export.h"

namespace keepup::cli {

// Each value is the `class_uid`, whose thousands are the `category_uid`.
enum class OcsfClass {
  base = 0,
  file = 1001,
  process = 1007,
  event_log = 1008,
  finding = 2004,
  entity = 3004,
  network = 4001,
  http = 4002,
  lifecycle = 6002,
  api = 6003
};

struct OcsfType {
  OcsfClass of_class = OcsfClass::base;
  int activity_id = 0;
  std::string activity_name;  // the schema's caption; keepup's own word for activity 99, "Other"
};

// A kind of record that this release does not know is a base event.
OcsfType ocsf_type_of(const ExportedRecord& exported);

const char* class_caption(OcsfClass of_class);
const char* category_caption(OcsfClass of_class);

}  // namespace keepup::cli
