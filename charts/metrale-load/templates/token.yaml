{{- if not .Values.token.existingSecret -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "metrale-load.metadata" (list . "token" dict) | nindent 2 }}
data:
  {{ quote .Values.token.key }}: {{ randAlphaNum 48 | b64enc | quote }}
{{- end }}
