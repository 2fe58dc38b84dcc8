# The gauntlet sets all of these. The namespace must have the Secrets supplier-key and warehouse-login.
database: {host: "", name: ""}
schedule: ""
images: {orders: "", marts: "", migration: ""}
# SQL for a hook to run before the upgrade.
migration: ""
