apiVersion: apps/v1
kind: Deployment
metadata:
  name: gitops-gc-manager
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.manager.replicas }}
  selector:
    matchLabels: {{- include "gitops-gc.managerSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "gitops-gc.managerSelector" . | nindent 8 }}
      {{- with .Values.manager.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: gitops-gc-manager
      # No UID is fixed: OpenShift assigns one, and elsewhere the image's applies.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: manager
          image: {{ include "gitops-gc.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/gitops-gc-manager]
          args:
            - --namespace={{ .Release.Namespace }}
            - --leader-elect
            - --create-policy
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            {{- if .Values.addon.enabled }}
            - --agent-image={{ include "gitops-gc.image" . }}
            {{- end }}
            {{- range .Values.manager.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
            periodSeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 5
          resources: {{- toYaml .Values.manager.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "gitops-gc.managerSelector" . | nindent 14 }}
      {{- with .Values.manager.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.manager.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.manager.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gitops-gc-manager
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gitops-gc.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "gitops-gc.managerSelector" . | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: gitops-gc-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops-gc.labels" . | nindent 4 }}
    app.kubernetes.io/component: manager
spec:
  selector: {{- include "gitops-gc.managerSelector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
