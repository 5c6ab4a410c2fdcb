# Ordinary company rules. Try them with `syncguard scan --config examples/company-policy.yaml`, and put them under
# `config` in the chart's values. docs/custom-rules.md explains the fields, and company-policy-tests has examples for
# `syncguard test`.
version: 1
customRules:
  - id: owner-label
    kinds: [Application, ApplicationSet]
    expression: object.metadata.?labels.?owner.orValue('') != ''
    message: The label `owner` must name the team that answers for this.
    fix: Add the label. In an ApplicationSet, add it to the template too.
    severity: deny

  # The slash after the organisation keeps out `acme-payments-evil`. Git resolves `..` in a URL, even if it is escaped.
  # A component or a file may be a URL too: by way of Argo CD's variables, as `github.com/…` in any case or alphabet, or after
  # an `=` or a comma in Helm's argument. A component or Jsonnet code may also reach out of the repository. What the team's
  # own files pull in, such as a remote base, is not seen, nor is where a set's generator gets its parameters.
  - id: team-repositories
    kinds: [Application]
    expression: >-
      !project.startsWith('team-') || sources.all(source,
        source.repoURL.startsWith('https://git.example.com/acme-' + project.substring(5) + '/')
        && !source.repoURL.contains('..') && !source.repoURL.contains('%') && !source.?path.orValue('').contains(',')
        && (source.?kustomize.?components.orValue([]) + source.?helm.?valueFiles.orValue([])
          + source.?kustomize.?patches.orValue([]).map(patch, patch.?path.orValue(''))
          + source.?helm.?fileParameters.orValue([]).map(file, file.?name.orValue('') + ' ' + file.?path.orValue('')))
          .all(path, !path.matches('[^ -~]|[:=,]|ARGOCD_|(?i:github.com)'))
        && source.?kustomize.?components.orValue([]).all(component, !component.matches('^/|[.][.]'))
        && (source.?directory.?jsonnet.?tlas.orValue([]) + source.?directory.?jsonnet.?extVars.orValue([]))
          .all(variable, !variable.?code.orValue(false) || !variable.value.matches(r'import(str|bin)?\b|[$]')))
    message: An Application of the project team-NAME must deploy from the organisation acme-NAME.
    fix: >-
      Move the repository there, or mirror it. Use plain paths in ASCII, name a component with `..` in the kustomization, and
      keep `import` and `$` out of Jsonnet code.
    severity: deny

  - id: no-production-prune
    kinds: [Application]
    expression: >-
      !project.endsWith('production')
      || !object.spec.?syncPolicy.?automated.?enabled.orValue(true)
      || !object.spec.?syncPolicy.?automated.?prune.orValue(false)
    message: Production must not prune automatically.
    fix: Remove `prune`, and prune with a manual sync.
    severity: deny

  # RollingSync turns `automated` off in the Applications and still prunes. The next rule denies each such step, which the
  # set retries many times a second. So this one stops the set first, unless a patch or a generator's own template hides it.
  # A project that a generator fills in may be production.
  - id: no-production-prune-by-set
    kinds: [ApplicationSet]
    expression: >-
      !(project.endsWith('production') || (project.contains('{{') && object.spec.?strategy.?type.orValue('') == 'RollingSync'))
      || !object.spec.template.spec.?syncPolicy.?automated.?enabled.orValue(true)
      || !object.spec.template.spec.?syncPolicy.?automated.?prune.orValue(false)
    message: Production must not prune automatically.
    fix: Remove `prune` from the template, and prune with a manual sync. Or name a project that is not production.
    severity: deny

  # Whatever the Application's spec says, a set or a parent's manifest can ask for a sync, and after a move Argo CD may retry
  # one, or ask for one, by the old spec. A sync that anyone else asks for counts as manual, even if that is a script or it is
  # retried at later commits. The clause about `automated` lets an Application that is older than these rules go on syncing.
  - id: production-prune-is-manual
    kinds: [Application]
    expression: >-
      !project.endsWith('production') || !has(object.operation)
      || (project == oldObject.?spec.?project.orValue(project)
        && (!request.userInfo.username.matches('application(set)?-controller$')
          || object.spec.?syncPolicy.?automated.optMap(it, it.?prune.orValue(false) && it.?enabled.orValue(true)).orValue(false)
          || (object.?operation == oldObject.?operation
            && object.?status.?operationState.?operation == oldObject.?status.?operationState.?operation)))
      || !(object.?status.?operationState.?operation.?sync.?prune.orValue(false) || object.operation.?sync.?prune.orValue(false))
    message: A sync that prunes in production must be asked for there, by a person.
    fix: Terminate the sync, or remove `prune` from the set's template. Then prune with a manual sync.
    severity: deny

  - id: failure-notification
    kinds: [Application]
    expression: >-
      object.metadata.?annotations.orValue({}).exists(key,
        key.startsWith('notifications.argoproj.io/subscribe.on-sync-failed.') && object.metadata.annotations[key].matches('[A-Za-z0-9]'))
    message: Somebody must hear of a failed sync.
    fix: 'Add an annotation such as `notifications.argoproj.io/subscribe.on-sync-failed.slack: my-channel`.'
    link: https://argo-cd.readthedocs.io/en/stable/operator-manual/notifications/subscriptions/
    severity: deny

  # The next two cannot tell argocd-server's users apart: whatever is done in Argo CD's UI or CLI comes from its one
  # ServiceAccount. Both admit it, so that the UI goes on working. Limit its users in argocd-rbac-cm. The first also admits
  # the application controller, which applies manifests from Git, so keep AppProjects out of the kinds that the teams' projects
  # may deploy. Argo CD treats whoever can deploy one as its administrator.
  - id: project-admins
    kinds: [AppProject]
    expression: >-
      'platform-admins' in request.userInfo.?groups.orValue([])
      || request.userInfo.username in [
        'system:serviceaccount:argocd:argocd-server',
        'system:serviceaccount:argocd:argocd-application-controller']
    message: Only the group platform-admins may change a project.
    fix: Ask the platform team.
    severity: deny

  # It reads the old object's owner, and guards that too, so that nobody can first disown an Application and then edit it.
  # The annotation would have syncguard edit the spec. Creating one anew is admitted, as a restore needs, also by a
  # parent. The set then puts its own spec back, but what a restore brings stays: the history and syncguard's ignore rules.
  - id: no-hand-edits
    kinds: [Application]
    expression: >-
      !oldObject.?metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'ApplicationSet')
      || request.userInfo.username in [
        'system:serviceaccount:argocd:argocd-applicationset-controller',
        'system:serviceaccount:argocd:argocd-server']
      || (object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences
        && object.metadata.?annotations[?'syncguard.dev/patterns'] == oldObject.metadata.?annotations[?'syncguard.dev/patterns']
        && object.spec == oldObject.spec)
    message: An ApplicationSet generates this Application, so it must not be edited by hand.
    fix: Edit the ApplicationSet. In a sync, name no source or revision of your own.
    severity: deny
