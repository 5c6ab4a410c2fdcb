# Both check the whole repository in one run, so that a changed Application meets its unchanged project.
- id: syncguard
  name: syncguard
  description: Check Argo CD Applications, ApplicationSets and AppProjects. Builds syncguard with cargo.
  entry: syncguard check
  language: rust
  files: (?i)\.(ya?ml|json)$
  pass_filenames: false

- id: syncguard-system
  name: syncguard
  description: Check Argo CD Applications, ApplicationSets and AppProjects with the syncguard on PATH.
  entry: syncguard check
  language: system
  files: (?i)\.(ya?ml|json)$
  pass_filenames: false
