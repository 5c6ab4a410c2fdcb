# The baseline: five simple checks of an Application. OPA answers `POST /` with data.system.main.
package system

app := input.request.object.spec

sync_options := {option | some option in app.syncPolicy.syncOptions}

problems contains "an ignored path of a custom resource goes through a list" if {
	sync_options["RespectIgnoreDifferences=true"]
	some entry in app.ignoreDifferences
	contains(entry.group, ".")
	not endswith(entry.group, ".k8s.io")
	some expression in entry.jqPathExpressions
	contains(expression, "[]")
}

problems contains $"{entry.group} holds a version" if {
	some entry in app.ignoreDifferences
	contains(entry.group, "/")
}

problems contains $"{option} is not KEY=VALUE" if {
	some option in sync_options
	not contains(option, "=")
}

problems contains "values is unused beside valuesObject" if {
	app.source.helm.values
	app.source.helm.valuesObject
}

problems contains "pruning may empty the Application" if {
	app.syncPolicy.automated.prune
	app.syncPolicy.automated.allowEmpty
}

main.apiVersion := input.apiVersion

main.kind := input.kind

main.response := {"uid": input.request.uid, "allowed": problems == set(), "status": {"message": concat("\n", problems)}}
