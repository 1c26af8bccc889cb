{{/* Short enough for the names of Jobs, and of their pods, to fit in 63 characters. */}}
{{- define "metrale-load.name" -}}
{{- if le (len .Release.Name) 40 -}}
{{ .Release.Name | replace "." "-" }}
{{- else -}}
{{ .Release.Name | replace "." "-" | trunc 32 }}{{ .Release.Name | sha256sum | trunc 8 }}
{{- end -}}
{{- end }}

{{- define "metrale-load.selector" -}}
app.kubernetes.io/name: metrale-load
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "metrale-load.labels" -}}
{{ include "metrale-load.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes (list $ SUFFIX EXTRA_LABELS). */}}
{{- define "metrale-load.metadata" -}}
{{- $root := index . 0 -}}
name: {{ include "metrale-load.name" $root }}-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge (include "metrale-load.labels" $root | fromYaml) (index . 2) | toYaml | nindent 2 }}
{{- end }}

{{/* The start of a pod template, down to the settings of its one container. Takes (list $ COMPONENT ITS_VALUES). */}}
{{- define "metrale-load.pod" -}}
{{- $root := index . 0 -}}
{{- $component := index . 1 -}}
{{- $own := index . 2 -}}
{{- $values := $root.Values -}}
metadata:
  labels:
    {{- $labels := include "metrale-load.labels" $root | fromYaml }}
    {{- merge $labels (dict "app.kubernetes.io/component" $component) $values.podLabels | toYaml | nindent 4 }}
  annotations: {{ toJson $values.podAnnotations }}
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext: {{ toJson $values.podSecurityContext }}
  imagePullSecrets: {{ toJson $values.image.pullSecrets }}
  nodeSelector: {{ toJson $own.nodeSelector }}
  tolerations: {{ toJson $own.tolerations }}
  affinity: {{ toJson $own.affinity }}
  containers:
    - name: {{ $component }}
      image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default $root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      resources: {{ toJson $own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      env:
        - name: POD_NAME
          valueFrom:
            fieldRef: {fieldPath: metadata.name}
        - name: METRALE_LOAD_TOKEN
          valueFrom:
            secretKeyRef:
              name: {{ $values.token.existingSecret | default (printf "%s-token" (include "metrale-load.name" $root)) | quote }}
              key: {{ $values.token.key | quote }}
        {{- range $variable, $source := $values.keys }}
        - name: {{ $variable | quote }}
          valueFrom:
            secretKeyRef: {name: {{ $source.secret | quote }}, key: {{ $source.key | quote }}}
        {{- end }}
      command: [metrale-load]
{{- end }}

{{/* A user's text as a YAML string. Helm deletes the words replaced here from whatever it renders. */}}
{{- define "metrale-load.text" -}}
{{ quote . | replace "<no value>" "\\x3cno value>" }}
{{- end }}
