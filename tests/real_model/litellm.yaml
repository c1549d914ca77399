model_list:
  - model_name: smollm2
    litellm_params:
      model: hosted_vllm/smollm2
      api_base: os.environ/MODEL_URL
      api_key: os.environ/MODEL_KEY

litellm_settings:
  drop_params: true # the agents send options that only their own providers know
  num_retries: 0

general_settings:
  master_key: os.environ/PROXY_KEY
