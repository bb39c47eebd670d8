#pragma once

// An audit as a page, as text and as JSON: `io::Report`, `report_html`, `report_text` and `report_json`.

#include "recourse/io/report/json.hpp"
#include "recourse/io/report/page.hpp"
#include "recourse/io/report/text.hpp"
