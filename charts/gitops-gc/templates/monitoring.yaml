{{- $labels := mustMerge (dict) (include "gitops-gc.labels" . | fromYaml) .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: gitops-gc
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "gitops-gc.managerSelector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.monitoring.serviceMonitor.interval | quote }}
{{- end }}
{{- with .Values.monitoring.prometheusRule }}
{{- if .enabled }}
{{- $spec := $.Files.Get "files/monitoring/alerts.yaml" | fromYaml }}
{{- $options := . }}
{{- $group := first $spec.groups }}
{{- $rules := list }}
{{- $known := list }}
{{- range $group.rules }}
{{- $known = append $known .alert }}
{{- $_ := mustMergeOverwrite .labels $options.alertLabels }}
{{- if $options.runbookURL }}
{{- $_ := set .annotations "runbook_url" (printf "%s#%s" $options.runbookURL (lower .alert)) }}
{{- end }}
{{- if not (has .alert $options.disabled) }}
{{- $rules = append $rules . }}
{{- end }}
{{- end }}
{{- range .disabled }}
{{- if not (has . $known) }}
{{- fail (printf "monitoring.prometheusRule.disabled: there is no alert %q" .) }}
{{- end }}
{{- end }}
{{- $_ := set $group "rules" $rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: gitops-gc
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- if .Values.monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gitops-gc-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- mustMerge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data: {{- dict "gitops-gc.json" (.Files.Get "files/monitoring/dashboard.json") | toYaml | nindent 2 }}
{{- end }}
