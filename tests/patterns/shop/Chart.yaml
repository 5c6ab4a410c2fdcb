apiVersion: v2
name: shop
description: A chart that no pattern describes, for the tests of `syncguard learn`
version: 1.0.0
