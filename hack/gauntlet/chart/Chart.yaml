apiVersion: v2
name: sales
description: An incremental pipeline for the gauntlet. dlt loads the supplier's orders, and dbt builds marts from them.
version: 1.0.0
