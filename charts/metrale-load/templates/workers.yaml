apiVersion: batch/v1
kind: Job
metadata:
  {{- $component := dict "app.kubernetes.io/component" "worker" }}
  {{- include "metrale-load.metadata" (list . (printf "workers-%d" .Release.Revision) $component) | nindent 2 }}
spec:
  parallelism: {{ int .Values.workers.count }}
  completions: {{ int .Values.workers.count }}
  # Failures are counted for each worker, so that losing one never ends the others.
  completionMode: Indexed
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # It found no master, was refused or outlived its master. Another would fare no better.
      - action: FailIndex
        onExitCodes: {operator: In, values: [1, 2, 3]}
  template:
    {{- include "metrale-load.pod" (list . "worker" .Values.workers) | nindent 4 }}
          args:
            - worker
            - --master={{ include "metrale-load.name" . }}-master:{{ int .Values.master.port }}
            {{- range $variable, $_ := .Values.keys }}
            - --allow-env={{ $variable }}
            {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
