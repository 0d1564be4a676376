FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
# Without compiled bytecode, LiteLLM takes 20 seconds to import, and the account below could not write any.
RUN python -m venv /opt/sycoreview \
 && /opt/sycoreview/bin/pip install --no-cache-dir --compile --constraint requirements.lock .

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home sycoreview \
 && install --directory --owner sycoreview --group sycoreview --mode 700 /data
COPY --from=build /opt/sycoreview /opt/sycoreview
ENV PATH=/opt/sycoreview/bin:$PATH SYCOREVIEW_HOME=/data
USER sycoreview
WORKDIR /home/sycoreview
VOLUME /data
EXPOSE 8000
CMD ["sycoreview", "serve", "--host", "0.0.0.0", "--no-browser"]
