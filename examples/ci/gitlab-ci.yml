# Add to .gitlab-ci.yml. Set the variable LEANREF_SOURCE to git+URL@COMMIT of your copy of leanref.
leanref:
  image: python:3.12
  # The sandbox needs a Docker engine. To use a leanref service instead, remove this and the
  # DOCKER_ variables, and set LEANREF_SERVER and LEANREF_TOKEN.
  services:
    - docker:dind
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
    # A merge request's pipeline compares with its base, which a shallow clone may lack.
    GIT_DEPTH: "0"
    # GitLab caches only what is inside the project.
    LEANREF_CACHE: $CI_PROJECT_DIR/.leanref-ci/cache
    LEANREF_HOME: $CI_PROJECT_DIR/.leanref-ci/home
  cache:
    - key:
        prefix: leanref-toolchain
        files: ["**/lean-toolchain", "**/lake-manifest.json"]
      paths: [.leanref-ci/cache]
      when: always
    - key: leanref-results-$CI_COMMIT_REF_SLUG
      fallback_keys: [leanref-results-$CI_DEFAULT_BRANCH]
      paths: [.leanref-ci/home]
      when: always
  script:
    - pip install --quiet "$LEANREF_SOURCE"
    - leanref check catalog ${CI_MERGE_REQUEST_DIFF_BASE_SHA:+--baseline=$CI_MERGE_REQUEST_DIFF_BASE_SHA} --junit leanref-junit.xml
  artifacts:
    when: always
    reports:
      junit: leanref-junit.xml
