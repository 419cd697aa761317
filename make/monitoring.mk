.PHONY: test-alerts

# The tag leaves out the cloud SDKs of service discovery, which are most of the build.
PROMTOOL ?= go run -tags remove_all_sd github.com/prometheus/prometheus/cmd/promtool@v0.316.0

test-alerts: ## Check and test the alerting rules with promtool
	$(PROMTOOL) check rules manifests/monitoring/alerts.yaml
	$(PROMTOOL) test rules test/alerts/alerts_test.yaml
