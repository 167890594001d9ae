from storyprobe_analysis.validation.expectations import build_status_expectations


def build_suites():
    query = "select request_id, status from calls where study = ?"
    return {query: build_status_expectations("call", "request_id", [])}
