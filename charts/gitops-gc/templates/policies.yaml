{{- /*
The plain manifests are the one source. Read as files, their own {{hub ...}} templates need no escaping.
*/}}
{{- if .Values.policies.enabled }}
{{- range $file := list "access" "clusters" "hub" }}
{{- range $.Files.Get (printf "files/policies/%s.yaml" $file) | splitList "\n---\n" }}
{{- $object := replace "namespace: gitops-gc\n" (printf "namespace: %q\n" $.Release.Namespace) (print . "\n") | fromYaml }}
{{- $_ := set $object.metadata "labels" (include "gitops-gc.labels" $ | fromYaml) }}
{{- if eq $object.kind "Placement" }}
{{- $_ := set $object.spec "clusterSets" $.Values.policies.clusterSets }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
