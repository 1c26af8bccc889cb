{{- $text := required "Give a plan with --set-file plan=plan.yaml" .Values.plan -}}
{{- /* Only the keys are checked here. The master checks the rest, and names the line. */ -}}
{{- $targets := get (fromYaml (toString $text)) "targets" -}}
{{- range $name, $target := ternary $targets dict (kindIs "map" $targets) -}}
  {{- if and (kindIs "map" $target) (not $target.skip) -}}
    {{- range compact (append (values ($target.headers_env | default dict)) $target.api_key_env) -}}
      {{- if not (hasKey $.Values.keys (toString .)) -}}
        {{- fail (printf "Target %s names a variable that `keys` lacks. Add keys.NAME.secret and keys.NAME.key" $name) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "metrale-load.metadata" (list . "plan" dict) | nindent 2 }}
data:
  plan.yaml: {{ include "metrale-load.text" .Values.plan }}
  {{- range $name, $content := .Values.files }}
  {{ quote $name }}: {{ include "metrale-load.text" $content }}
  {{- end }}
