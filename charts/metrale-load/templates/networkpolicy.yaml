{{- if .Values.networkPolicy.enabled -}}
# It selects the workers too, which listen on nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "metrale-load.metadata" (list . "ingress" dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "metrale-load.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              {{- include "metrale-load.selector" . | nindent 14 }}
              app.kubernetes.io/component: worker
      ports:
        - port: {{ int .Values.master.port }}
    {{- /* An empty `from` would admit everyone. */}}
    {{- with .Values.networkPolicy.metricsFrom }}
    - from: {{ toJson . }}
      ports:
        - port: {{ int $.Values.metrics.port }}
    {{- end }}
{{- end }}
