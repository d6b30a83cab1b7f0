version: "2"

run:
  timeout: 15m

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/kgroups/kgroups]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - contextcheck
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gochecknoinits
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    presets: [std-error-handling]
    rules:
      # Test helpers take their context from t.
      - path: _test\.go$|^internal/(testing|tools/bench)/
        linters: [contextcheck]

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # The defaults, less QF1008: r.Commit.Err says whose error it is, where r.Err does not.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    revive:
      enable-default-rules: true
      rules:
        - name: exported
          arguments: [disableChecksOnMethods, disableChecksOnConstants, disableStutteringCheck]
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]

    # Imports run down this list and never up: cmd, completions, describe, reset, export, internal/store, internal/offsetlog,
    # internal/records, internal/cluster, then the leaves. Each rule names what its files may not import.
    depguard:
      rules:
        wiring:
          list-mode: lax
          files: ["!$test", "!${base-path}/cmd/**", "!${base-path}/internal/tools/gendocs/**"]
          deny:
            - {pkg: github.com/kgroups/kgroups/cmd, desc: nothing lies above cmd}
            - {pkg: github.com/spf13/viper, desc: only cmd reads settings}
        describe:
          list-mode: lax
          files: ["${base-path}/describe/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
        reset:
          list-mode: lax
          files: ["${base-path}/reset/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/export, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/describe, desc: imports run down}
        export:
          list-mode: lax
          files: ["${base-path}/export/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/describe, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/reset, desc: imports run down}
        store:
          list-mode: lax
          files: ["${base-path}/internal/store/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/describe, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/reset, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/export, desc: imports run down}
        translate:
          list-mode: lax
          files: ["${base-path}/internal/translate/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/store, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/describe, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/reset, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/export, desc: imports run down}
        offsetlog:
          list-mode: lax
          files: ["${base-path}/internal/offsetlog/**", "!${base-path}/internal/offsetlog/logview/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/store, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/describe, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/reset, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/export, desc: imports run down}
        logview:
          list-mode: lax
          files: ["${base-path}/internal/offsetlog/logview/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/cluster, desc: logview only prints}
            - {pkg: github.com/kgroups/kgroups/internal/store, desc: logview only prints}
        cluster:
          list-mode: lax
          files: ["${base-path}/internal/cluster/**", "${base-path}/internal/records/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/store, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/describe, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/reset, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/export, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/format, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/internal/offsetlog, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/internal/translate, desc: imports run down}
        below-records:
          list-mode: lax
          files: ["${base-path}/internal/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/records, desc: imports run down}
        transport:
          list-mode: lax
          files: ["!${base-path}/internal/cluster/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/cluster/transport, desc: only internal/cluster uses the transport}
        format:
          list-mode: lax
          files: ["${base-path}/format/**"]
          allow: [github.com/kgroups/kgroups/format]
          deny:
            - {pkg: github.com/kgroups/kgroups, desc: format imports nothing of ours}
        leaves:
          list-mode: lax
          files: ["${base-path}/internal/offsets/**", "${base-path}/internal/segment/**", "${base-path}/internal/auth/**", "${base-path}/internal/config/**", "${base-path}/internal/timespec/**", "${base-path}/internal/pause/**", "${base-path}/internal/background/**", "${base-path}/internal/heap/**", "${base-path}/internal/kgoquirks/**", "!$test"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/store, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/internal/records, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/completions, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/describe, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/reset, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/export, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/format, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/internal/offsetlog, desc: imports run down}
            - {pkg: github.com/kgroups/kgroups/internal/cluster, desc: imports run down}
        demo:
          list-mode: lax
          files: ["!$test", "!${base-path}/cmd/**", "!${base-path}/internal/demo/**", "!${base-path}/internal/testing/reporttest/**", "!${base-path}/internal/tools/bench/**"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/demo, desc: only cmd starts the embedded cluster}
            - {pkg: github.com/kgroups/kgroups/internal/demo/fakekafka, desc: only for the demo and tests}
        test-support:
          list-mode: lax
          files: ["!$test", "!${base-path}/internal/tools/bench/**", "!${base-path}/internal/testing/**"]
          deny:
            - {pkg: github.com/kgroups/kgroups/internal/testing/kafkatest, desc: only for tests and the benchmark}
            - {pkg: github.com/kgroups/kgroups/internal/testing/memnet, desc: only for tests}
            - {pkg: github.com/kgroups/kgroups/internal/testing/proxy, desc: only for tests and the benchmark}
