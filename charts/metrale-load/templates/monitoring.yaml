{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "metrale-load.metadata" (list . "master" .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "metrale-load.selector" . | nindent 6 }}
      app.kubernetes.io/component: master
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      relabelings:
        # The dashboard and the alerts name a run by `instance`. The pod's name is also its folder's.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_name], targetLabel: instance}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "metrale-load.metadata" (list . "alerts" .Values.alerts.labels) | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "metrale-load.metadata" (list . "dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  metrale-load.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
