//! Subcommands that destroy cloud, cluster and hosted resources, or change what runs later.

use super::Row;

#[rustfmt::skip]
pub(super) const RESOURCES: &[Row] = &[
    // Infrastructure as code.
    ("terraform tofu terragrunt tf cdktf terraspace", "destroy|destroy-all|down"),
    ("terraform tofu terragrunt tf", "apply +-destroy|--destroy"),
    ("terraform tofu terragrunt tf", "state rm !-dry-run"),
    ("terraform tofu terragrunt tf", "workspace delete"),
    ("terragrunt", "run-all|run|stack .. destroy"),
    ("pulumi", "destroy|down"),
    ("pulumi", "stack|state rm|delete"),
    ("cdk aws-cdk vagrant ampx", "destroy"),
    ("serverless sls sst kamal", "remove"),
    ("sam amplify", "delete"),
    ("azd", "down"),
    ("eb", "terminate"),
    ("copilot", "app|env|svc|job delete"),
    ("aws-nuke cloud-nuke", ""),
    // Clouds.
    ("aws", "* delete|delete-*|terminate-*|batch-delete-*|deregister-*|schedule-key-deletion|close-account|release-address"),
    ("aws", "s3 rm|rb"),
    ("aws", "s3 sync +--delete"),
    ("gcloud az doctl hcloud linode-cli linode scw vultr-cli oci ibmcloud openstack civo exo yc aliyun", ".. delete|delete-batch|destroy|terminate|purge !config|configurations"),
    ("doctl linode-cli civo", ".. rm|del"),
    ("gcloud", "storage rm"),
    ("gcloud", "storage rsync +--delete-unmatched-destination-objects"),
    ("az", "storage remove"),
    ("gsutil s3cmd s5cmd mc b2 azcopy", "rm|rb|del|remove|delete-bucket"),
    ("gsutil", "rsync +-d !-n"),
    ("s3cmd", "sync +--delete-removed"),
    ("rclone", "purge|delete|deletefile|sync|cleanup !-n"),
    // Clusters.
    ("kubectl oc k kubecolor", "delete|drain"),
    ("kubectl oc k kubecolor", "replace +--force"),
    ("kubectl oc k kubecolor", "apply +--prune"),
    ("microk8s k3s minikube", "kubectl delete|drain"),
    ("helm", "uninstall|delete|del|un"),
    ("helmfile", "destroy|delete"),
    ("eksctl kops clusterctl rosa skaffold minikube kind", "delete"),
    ("k3d", "cluster delete"),
    ("kubeadm talosctl microk8s", "reset"),
    ("argocd", "app|appset|proj|cluster delete|rm"),
    ("flux istioctl", "delete|uninstall"),
    ("velero", ".. delete"),
    ("nomad", ".. stop +-purge|--purge"),
    ("nomad", "volume|namespace delete"),
    ("docker", "stack|service|secret|node rm|remove|down"),
    ("docker", "swarm leave"),
    ("virsh", "undefine|destroy|vol-delete|pool-delete"),
    ("lxc incus", "delete"),
    ("vboxmanage", "unregistervm +--delete"),
    ("qm pct", "destroy"),
    // Platforms.
    ("heroku dokku", "destroy|*:destroy|addons:remove"),
    ("fly flyctl", "destroy"),
    ("fly flyctl", "apps|app|volumes|volume|vol|machine|machines|m|postgres|pg|mpg|redis|orgs|storage destroy|delete|remove|rm"),
    ("vercel vc", "remove|rm"),
    ("vercel vc", "project|projects|domains|dns|env|blob remove|rm|del"),
    ("netlify ntl netlify-cli", "sites:delete"),
    ("railway", "delete|down"),
    ("railway", "volume|environment|service|project delete"),
    ("wrangler", ".. delete !--local"),
    ("firebase firebase-tools", "*:delete|hosting:disable"),
    ("supabase neonctl neon pscale atlas render koyeb upstash confluent databricks snow", ".. delete|drop"),
    ("cf", "delete|delete-*"),
    ("vault bao", "kv destroy|delete"),
    ("vault bao", "kv metadata delete"),
    ("vault bao", "secrets|auth disable"),
    ("vault bao", "delete"),
    // Code hosts and registries.
    ("gh glab", "repo|release|secret|variable|issue|gist|project|codespace|ssh-key|gpg-key delete|delete-asset|remove"),
    ("npm pnpm yarn", "unpublish"),
    ("hf huggingface-cli", "repo|repos|repo-files .. delete"),
];

#[rustfmt::skip]
pub(super) const SCHEDULES: &[Row] = &[
    ("defaults", "write *loginwindow LoginHook|LogoutHook"),
    ("schtasks", ".. /create|/Create"),
    ("chsh", "+-s|--shell"),
    ("update-rc.d", "* defaults|enable"),
];

/// Ways to start a coding agent without its hooks, or to turn them off.
#[rustfmt::skip]
pub(super) const HOOKLESS_AGENTS: &[Row] = &[
    ("claude copilot", ".. *disableAllHooks*  +--settings"),
    ("claude", "config set|add disableAllHooks|hooks*"),
    ("claude", "+--bare|--safe-mode|--setting-sources"),
    ("claude", "+CLAUDE_CODE_SIMPLE=1|true"),
    ("claude", "+CLAUDE_CODE_SAFE_MODE=1|true"),
    ("codex", ".. features.hooks=false"),
    ("codex", "hooks +--disable"),
    ("codex", "exec hooks +--disable"),
    ("codex", "features disable hooks"),
    ("gemini", "hooks disable|disable-all"),
    ("opencode", "+--pure"),
    ("opencode", "+OPENCODE_PURE=1|true"),
];
