# The rules of examples/company-policy.yaml. OPA answers `POST /` with data.system.main.
package system

request := input.request

app := request.object if request.kind.kind == "Application"

argocd_writes if request.userInfo.username in {
	"system:serviceaccount:argocd:argocd-server",
	"system:serviceaccount:argocd:argocd-application-controller",
}

sources := [app.spec.sourceHydrator.drySource] if {
	app.spec.sourceHydrator
} else := app.spec.sources if {
	count(app.spec.sources) > 0
} else := [app.spec.source]

problems contains "owner-label" if {
	request.kind.kind in {"Application", "ApplicationSet"}
	object.get(request.object.metadata, ["labels", "owner"], "") == ""
}

problems contains "team-repositories" if {
	startswith(app.spec.project, "team-")
	some source in sources
	not is_team_repository(source.repoURL)
}

problems contains "team-repositories" if {
	startswith(app.spec.project, "team-")
	some source in sources
	some path in array.flatten([
		object.get(source, ["kustomize", "components"], []),
		object.get(source, ["helm", "valueFiles"], []),
		[$"{file.name} {file.path}" | some file in source.helm.fileParameters],
		[patch.path | some patch in source.kustomize.patches],
	])
	regex.match(`[^ -~]|[:=,]|ARGOCD_|(?i:github.com)`, path)
}

problems contains "team-repositories" if {
	startswith(app.spec.project, "team-")
	some source in sources
	some component in source.kustomize.components
	regex.match(`^/|[.][.]`, component)
}

problems contains "team-repositories" if {
	startswith(app.spec.project, "team-")
	some source in sources
	some field in ["tlas", "extVars"]
	some variable in source.directory.jsonnet[field]
	variable.code
	regex.match(`import(str|bin)?\b|[$]`, variable.value)
}

problems contains "team-repositories" if {
	startswith(app.spec.project, "team-")
	some source in sources
	contains(source.path, ",")
}

is_team_repository(url) if {
	startswith(url, $"https://git.example.com/acme-{substring(app.spec.project, 5, -1)}/")
	not contains(url, "..")
	not contains(url, "%")
}

problems contains "no-production-prune" if {
	endswith(app.spec.project, "production")
	prunes_automatically(app.spec)
}

problems contains "no-production-prune-by-set" if {
	request.kind.kind == "ApplicationSet"
	may_be_production(request.object.spec)
	prunes_automatically(request.object.spec.template.spec)
}

may_be_production(spec) if endswith(spec.template.spec.project, "production")

may_be_production(spec) if {
	contains(spec.template.spec.project, "{{")
	spec.strategy.type == "RollingSync"
}

prunes_automatically(spec) if {
	object.get(spec.syncPolicy.automated, "enabled", true)
	spec.syncPolicy.automated.prune
}

problems contains "production-prune-is-manual" if {
	endswith(app.spec.project, "production")
	prunes(app)
	is_unasked
}

prunes(version) if version.operation.sync.prune

prunes(version) if {
	version.operation
	version.status.operationState.operation.sync.prune
}

is_under_way if {
	app.operation == request.oldObject.operation
	running(app) == running(request.oldObject)
}

running(version) := object.get(version, ["status", "operationState", "operation"], null)

is_unasked if app.spec.project != request.oldObject.spec.project

is_unasked if {
	not is_under_way
	regex.match(`application(set)?-controller$`, request.userInfo.username)
	not prunes_automatically(app.spec)
}

problems contains "failure-notification" if {
	app
	not is_subscribed
}

is_subscribed if {
	some key, recipient in app.metadata.annotations
	regex.match(`[A-Za-z0-9]`, recipient)
	startswith(key, "notifications.argoproj.io/subscribe.on-sync-failed.")
}

problems contains "project-admins" if {
	request.kind.kind == "AppProject"
	not "platform-admins" in request.userInfo.groups
	not argocd_writes
}

problems contains "no-hand-edits" if {
	app
	some owner in request.oldObject.metadata.ownerReferences
	owner.kind == "ApplicationSet"
	request.userInfo.username != "system:serviceaccount:argocd:argocd-applicationset-controller"
	request.userInfo.username != "system:serviceaccount:argocd:argocd-server"
	not is_unchanged
}

is_unchanged if {
	app.metadata.ownerReferences == request.oldObject.metadata.ownerReferences
	app.spec == request.oldObject.spec
	patterns(app) == patterns(request.oldObject)
}

patterns(version) := object.get(version.metadata, ["annotations", "syncguard.dev/patterns"], "")

main.apiVersion := input.apiVersion

main.kind := input.kind

main.response := {"uid": request.uid, "allowed": problems == set(), "status": {"message": concat("\n", problems)}}
